// Programs whose threads are stuck, by every proof, until the test lets something undo that.
#include <pthread.h>
#include <semaphore.h>
#include <ucontext.h>
#include <unistd.h>

#include <array>
#include <csetjmp>
#include <csignal>

#include "tests/scenarios/programs/scenario.h"

extern "C" {
void omp_init_nest_lock(void* lock);
void omp_set_nest_lock(void* lock);
void omp_unset_nest_lock(void* lock);
}

namespace {

std::mutex gate;

void PassGate() { const std::lock_guard lock(gate); }

// From another process, so that this one has no thread to spare.
void SignalWhenTold(int signal) {
  const pid_t program = getpid();
  if (fork() != 0) return;
  AwaitTest();
  kill(program, signal);
  _exit(0);
}

}  // namespace

SCENARIO(holder_exits_before_hand_over) {
  std::thread([] { gate.lock(); }).join();
  const std::jthread completion([] {
    AwaitTest();
    gate.unlock();
  });
  PassGate();
}

// The first reader takes the lock for all of them, and comes back to write before the last has
// left.
SCENARIO(last_reader_releases) {
  gate.lock();
  const std::jthread last_reader([] {
    AwaitTest();
    gate.unlock();
  });
  PassGate();
}

SCENARIO(cancelled_in_join) {
  static pthread_t worker;
  const auto supervise = [](void*) -> void* {
    const auto work = [](void*) -> void* {
      PassGate();
      return nullptr;
    };
    const std::lock_guard lock(gate);
    pthread_create(&worker, nullptr, work, nullptr);
    pthread_join(worker, nullptr);
    return nullptr;
  };
  pthread_t supervisor{};
  pthread_create(&supervisor, nullptr, supervise, nullptr);
  AwaitTest();
  pthread_cancel(supervisor);
  pthread_join(supervisor, nullptr);
  pthread_join(worker, nullptr);
}

SCENARIO(fiber_migrates) {
  static ucontext_t fiber;
  static ucontext_t scheduler;
  static std::array<char, 262'144> stack;
  void (*const body)() = [] {
    const std::lock_guard lock(gate);
    swapcontext(&fiber, &scheduler);
  };
  getcontext(&fiber);
  fiber.uc_stack = {.ss_sp = stack.data(), .ss_size = stack.size()};
  fiber.uc_link = &scheduler;
  makecontext(&fiber, body, 0);
  swapcontext(&scheduler, &fiber);
  const std::jthread thief([] {
    AwaitTest();
    swapcontext(&scheduler, &fiber);
  });
  PassGate();
}

SCENARIO(handler_jumps_out) {
  static sigjmp_buf escape;
  std::signal(SIGUSR1, [](int) { siglongjmp(escape, 1); });
  SignalWhenTold(SIGUSR1);
  gate.lock();
  if (sigsetjmp(escape, 1) == 0) gate.lock();
  gate.unlock();
}

SCENARIO(handler_posts_under_a_lock) {
  static sem_t stop;
  sem_init(&stop, 0, 0);
  std::signal(SIGTERM, [](int) { sem_post(&stop); });
  SignalWhenTold(SIGTERM);
  gate.lock();
  const std::jthread cleaner(PassGate);
  while (sem_wait(&stop) != 0) continue;
  gate.unlock();
}

SCENARIO(relock_with_a_crash_handler) {
  std::signal(SIGSEGV, [](int) { _exit(1); });
  gate.lock();
  gate.lock();
}

SCENARIO(recursive_lock_loop) {
  static std::atomic<bool> is_done;
  const std::jthread stopper([] {
    AwaitTest();
    is_done = true;
  });
  std::array<void*, 8> lock{};
  omp_init_nest_lock(lock.data());
  omp_set_nest_lock(lock.data());
  Say("looping");
  while (!is_done) {
    omp_set_nest_lock(lock.data());
    omp_unset_nest_lock(lock.data());
  }
}
