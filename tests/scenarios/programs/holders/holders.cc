// Locks whose holders are interrupted, yield, return or spin, and lawful code that looks like that.
#include <poll.h>
#include <sched.h>
#include <semaphore.h>
#include <ucontext.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>

#include "tests/scenarios/programs/scenario.h"

namespace {

std::mutex table_mu;
std::atomic<bool> is_ready;
std::atomic<bool> is_over;
void* volatile escape;
volatile bool is_unknown = true;

void AwaitReady() {
  while (!is_ready) Pause();
}

VISIBLE void UseTable() {
  const std::lock_guard lock(table_mu);  // @use_table
}

// --- Signal handlers ---

// Sooner or later, the signal comes inside the lock. With one thread, libc would take none.
void InterruptOften(void (*work)(), void (*handler)(int)) {
  signal(SIGUSR1, handler);
  std::thread([main = pthread_self()] {
    for (;; usleep(2000)) pthread_kill(main, SIGUSR1);
  }).detach();
  for (;;) work();
}

VISIBLE void Allocate() {
  escape = std::malloc(20000);
  std::free(escape);
}

VISIBLE void AllocateInHandler(int /*signal*/) {
  Allocate();  // @handler_allocates
}

SCENARIO(handler_allocates) { InterruptOften(Allocate, AllocateInHandler); }

VISIBLE void TellTime() {
  const time_t now = 1'000'000'000;
  tm parts{};
  localtime_r(&now, &parts);
}

VISIBLE void TellTimeInHandler(int /*signal*/) {
  const time_t now = 0;
  escape = localtime(&now);  // @handler_tells_time
}

SCENARIO(handler_tells_time) { InterruptOften(TellTime, TellTimeInHandler); }

VISIBLE void UseTableInHandler(int /*signal*/) { UseTable(); }

VISIBLE void UpdateTable() {
  const std::lock_guard lock(table_mu);
  raise(SIGUSR1);  // @interrupted_update
}

SCENARIO(handler_needs_lock) {
  signal(SIGUSR1, UseTableInHandler);
  UpdateTable();
}

// --- Returning with a lock ---

VISIBLE int QueryTable() {
  table_mu.lock();  // @query_table
  if (is_unknown) return -1;
  table_mu.unlock();
  return 0;
}

VISIBLE void CheckRow() {
  if (is_unknown) throw 1;
}

VISIBLE void ChangeTable() {
  table_mu.lock();  // @change_table
  CheckRow();
  table_mu.unlock();
}

VISIBLE void AwaitRequests() {
  is_ready = true;
  while (!is_over) poll(nullptr, 0, 300);  // @await_requests
}

SCENARIO(early_return) {
  std::thread([] {
    QueryTable();
    AwaitRequests();
  }).detach();
  AwaitReady();
  UseTable();
}

SCENARIO(exception_in_a_task) {
  Worker worker("pool");
  worker.Post([] {
    try {
      ChangeTable();
    } catch (int) {
      is_ready = true;
    }
  });
  AwaitReady();
  std::thread([] {
    for (;;) usleep(200'000);
  }).detach();
  UseTable();
}

SCENARIO(relock_after_return) {
  QueryTable();
  UseTable();
}

std::mutex row_mu;
std::mutex index_mu;

// Returns with the lock, unless it fails.
VISIBLE bool FindRow() {
  row_mu.lock();
  if (is_unknown) return true;
  row_mu.unlock();
  return false;
}

VISIBLE std::unique_lock<std::mutex> OpenIndex() { return std::unique_lock(index_mu); }
VISIBLE void StartBatch() { table_mu.lock(); }
VISIBLE void Commit() { table_mu.unlock(); }

SCENARIO(locks_outlive_their_takers) {
  Meeting all_held(6);
  const auto hold = [&] {
    all_held.Arrive();
    AwaitRequests();
  };
  const auto contend = [&](std::mutex& mutex) {
    all_held.Arrive();
    const std::lock_guard lock(mutex);
  };
  RunTogether({{"finder",
                [&] {
                  if (!FindRow()) return;
                  hold();
                  row_mu.unlock();
                }},
               {"opener",
                [&] {
                  const std::unique_lock lock = OpenIndex();
                  hold();
                }},
               {"batcher",
                [&] {
                  StartBatch();
                  hold();
                  Commit();
                }},
               {"row", [&] { contend(row_mu); }},
               {"index", [&] { contend(index_mu); }},
               {"table", [&] { contend(table_mu); }},
               {"stopper", [] {
                  AwaitReady();
                  Say("held");
                  AwaitTest();
                  is_over = true;
                }}});
}

// The poster sleeps as a heartbeat would.
SCENARIO(slow_poster_for_a_holder) {
  sem_t ready;
  sem_init(&ready, 0, 0);
  std::atomic<pid_t> reader = 0;
  RunTogether({{"holder",
                [&] {
                  const std::lock_guard lock(table_mu);
                  is_ready = true;
                  sem_wait(&ready);
                }},
               {"reader",
                [&] {
                  AwaitReady();
                  reader = gettid();
                  UseTable();
                }},
               {"poster", [&] {
                  AwaitAsleep(reader);
                  Say("held");
                  while (!is_over) usleep(50'000);
                  sem_post(&ready);
                }}});
}

// --- Fibers ---

ucontext_t scheduler;
ucontext_t fibers[2];

VISIBLE void Yield() { swapcontext(&fibers[0], &scheduler); }

VISIBLE void RefreshTable() {
  const std::lock_guard lock(table_mu);  // @refresh_table
  Yield();
}

SCENARIO(fiber_yields_with_lock) {
  constexpr size_t kStackSize = 64 << 10;
  void (*const bodies[])() = {RefreshTable, UseTable};
  for (int i = 0; i < 2; ++i) {
    getcontext(&fibers[i]);
    fibers[i].uc_stack = {.ss_sp = std::malloc(kStackSize), .ss_flags = 0, .ss_size = kStackSize};
    makecontext(&fibers[i], bodies[i], 0);
    swapcontext(&scheduler, &fibers[i]);
  }
}

// --- Spinning ---

class SpinLock {
 public:
  void lock() {
    while (flag_.test_and_set(std::memory_order_acquire)) sched_yield();
  }
  void unlock() { flag_.clear(std::memory_order_release); }

 private:
  std::atomic_flag flag_;
};

SpinLock stats_lock;

VISIBLE void CountEvent() {
  const std::lock_guard lock(stats_lock);  // @count_event
}

SCENARIO(spinlock_relock) {
  const std::lock_guard lock(stats_lock);  // @spinlock_taken
  Say("spinning");
  CountEvent();
}

SCENARIO(pthread_spinlock_relock) {
  pthread_spinlock_t lock{};
  pthread_spin_init(&lock, PTHREAD_PROCESS_PRIVATE);
  pthread_spin_lock(&lock);
  Say("spinning");
  pthread_spin_lock(&lock);  // @pthread_spin
}

std::atomic_flag is_busy;

SCENARIO(bare_flag_never_cleared) {
  is_busy.test_and_set();
  Say("spinning");
  while (is_busy.test_and_set()) continue;  // @bare_flag
}

// One thread idles on a flag, two contend for a lock, and one makes calls that a stop would cut
// short.
SCENARIO(busy_and_well) {
  const auto contend = [] {
    while (!is_over) CountEvent();
  };
  RunTogether({{"idler",
                [] {
                  while (!is_over) sched_yield();
                }},
               {"first", contend},
               {"second", contend},
               {"reader",
                [] {
                  static char block[1 << 20];
                  const int zero = fileno(fopen("/dev/zero", "r"));
                  while (!is_over)
                    Check(read(zero, block, sizeof(block)) == sizeof(block), "a whole read");
                }},
               {"stopper", [] {
                  Say("busy");
                  AwaitTest();
                  is_over = true;
                }}});
}

}  // namespace
