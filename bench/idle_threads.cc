// Usage: idle_threads COUNT. Starts that many threads, which take a few locks and then idle on a
// condition variable. Prints "ready", and exits on SIGUSR1.
#include <sys/prctl.h>
#include <unistd.h>

#include <condition_variable>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <thread>

namespace {

std::mutex registry_mu;
std::mutex queue_mu;
std::condition_variable work_ready;
long idle_count = 0;

void Work() {
  { const std::scoped_lock registering(registry_mu, queue_mu); }
  std::unique_lock lock(queue_mu);
  ++idle_count;
  work_ready.wait(lock, [] { return false; });
}

long IdleCount() {
  const std::lock_guard lock(queue_mu);
  return idle_count;
}

}  // namespace

int main(int argc, char** argv) {
  const long count = argc == 2 ? std::atol(argv[1]) : 0;
  if (count <= 0) {
    std::fprintf(stderr, "usage: idle_threads COUNT\n");
    return 2;
  }
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGUSR1);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  for (long i = 0; i < count; ++i) std::thread(Work).detach();
  while (IdleCount() < count) usleep(1000);
  std::puts("ready");
  std::fflush(stdout);
  int signal = 0;
  sigwait(&signals, &signal);
  _exit(0);
}
