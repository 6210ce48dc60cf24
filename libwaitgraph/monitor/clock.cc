#include "libwaitgraph/monitor/clock.h"

#include <ctime>
#include <thread>

namespace waitgraph {

Instant SteadyClock::Now() const { return std::chrono::steady_clock::now(); }

Duration SteadyClock::CpuTime() const {
  timespec used{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
}

void SteadyClock::Sleep(Duration duration) { std::this_thread::sleep_for(duration); }

}  // namespace waitgraph
