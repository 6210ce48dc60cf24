// The timer behind SIGALRM, which can end a wait and which /proc does not show.
#include <sys/time.h>
#include <unistd.h>

#include <algorithm>

#include "interpose/core/arena.h"
#include "interpose/core/recording.h"
#include "interpose/platform/real.h"
#include "interpose/platform/sys.h"

WG_REAL(alarm);
WG_REAL(ualarm);
WG_REAL(setitimer);

namespace waitgraph::shim {
namespace {

// It is 0 only for no time at all, and cannot overflow.
uint64_t RoundUpToMs(const timeval& time) {
  return std::min<uint64_t>(static_cast<uint64_t>(time.tv_sec), UINT32_MAX) * 1000 +
         (static_cast<uint64_t>(time.tv_usec) + 999) / 1000;
}

void RecordAlarm(const itimerval& timer) {
  const Recording recording;
  if (!recording) return;
  const uint64_t delay_ms = RoundUpToMs(timer.it_value);
  uint64_t last_ms = 0;
  if (delay_ms != 0)
    last_ms = RoundUpToMs(timer.it_interval) != 0 ? UINT64_MAX : CoarseNowMs() + delay_ms;
  Store(LedgerRoot().last_alarm_ms, last_ms);
}

}  // namespace

WG_EXPORT unsigned alarm(unsigned seconds) noexcept {
  RecordAlarm({.it_interval = {}, .it_value = {seconds, 0}});
  return real_alarm(seconds);
}

WG_EXPORT useconds_t ualarm(useconds_t value, useconds_t interval) noexcept {
  const useconds_t left = real_ualarm(value, interval);
  if (left != static_cast<useconds_t>(-1))
    RecordAlarm({.it_interval = {0, interval}, .it_value = {0, value}});
  return left;
}

// The other timers count CPU time, which a process that sleeps does not use.
WG_EXPORT int setitimer(int which, const itimerval* timer, itimerval* old) noexcept {
  const int result = real_setitimer(which, timer, old);
  if (result == 0 && which == ITIMER_REAL) RecordAlarm(timer != nullptr ? *timer : itimerval{});
  return result;
}

}  // namespace waitgraph::shim
