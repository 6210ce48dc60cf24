// Correct programs whose annotations, taken at their word, would show a deadlock.
#include <unistd.h>
#include <waitgraph/annotations.h>

#include "tests/scenarios/programs/declared_worker.h"
#include "tests/scenarios/programs/scenario.h"

namespace {

const int kLock = 0;
std::mutex table_mu;

void Take(int flags = 0) {
  waitgraph_lock_wait(&kLock, flags);
  waitgraph_lock_acquired(&kLock, flags);
}

// The main thread holds table_mu, and "other" sleeps on it after running `first`. Main runs `then`.
void WithSleeperOnTable(const std::function<void()>& first, const std::function<void()>& then) {
  std::unique_lock table(table_mu);
  std::atomic<pid_t> tid = 0;
  std::thread other([&] {
    first();
    tid = gettid();
    const std::lock_guard lock(table_mu);
  });
  AwaitAsleep(tid);
  then();
  table.unlock();
  other.join();
}

SCENARIO(reads_without_giving_up) {
  WithSleeperOnTable([] { Take(); },
                     [] {
                       waitgraph_lock_wait(&kLock, 0);
                       AwaitTest();
                     });
}

SCENARIO(lock_without_release) {
  Take();
  Take();  // @taken_again
  waitgraph_lock_wait(&kLock, 0);
  Linger();
  waitgraph_lock_gave_up(&kLock);
}

SCENARIO(readers_without_their_flag) {
  WithSleeperOnTable([] { Take(); },
                     [] {
                       Take();
                       waitgraph_lock_release(&kLock);
                       waitgraph_lock_wait(&kLock, 0);
                       Linger();
                       waitgraph_lock_gave_up(&kLock);
                     });
}

SCENARIO(wait_without_acquired) {
  waitgraph_lock_wait(&kLock, 0);
  waitgraph_lock_release(&kLock);  // @never_acquired
  WithSleeperOnTable([] { Take(); }, Linger);
}

SCENARIO(each_attempt_is_announced) {
  for (int attempt = 0; attempt < 20; ++attempt) waitgraph_lock_wait(&kLock, 0);
  waitgraph_lock_acquired(&kLock, 0);
  Linger();
  waitgraph_lock_release(&kLock);
}

SCENARIO(recursion_and_readers) {
  Take();
  waitgraph_lock_acquired(&kLock, 0);
  waitgraph_lock_release(&kLock);
  waitgraph_lock_release(&kLock);
  Take(WAITGRAPH_LOCK_SHARED);
  std::thread([] {
    Take(WAITGRAPH_LOCK_SHARED);
    waitgraph_lock_release(&kLock);
  }).join();
  waitgraph_lock_release(&kLock);
  Take();
  waitgraph_lock_release(&kLock);
}

SCENARIO(semaphore_as_async_lock) {
  waitgraph_claim theirs = 0;
  WithSleeperOnTable([&] { theirs = waitgraph_hold_async_lock(&kLock, 0); },
                     [] {
                       waitgraph::HoldAsyncLock(&kLock).End();  // @second_permit
                       const auto wait = waitgraph::WaitForAsyncLock(&kLock);
                       Linger();
                     });
  waitgraph_claim_end(theirs);
}

VISIBLE void BeginCall(const waitgraph::Executor& executor) {
  waitgraph_sync_call_begin(&executor);  // @call_again
  asm volatile("");                      // It is no tail call.
}

SCENARIO(call_without_end) {
  DeclaredWorker disk("disk");
  BeginCall(disk.executor());
  BeginCall(disk.executor());
  waitgraph_sync_call_end(&disk.executor());
  const std::lock_guard table(table_mu);
  std::atomic<pid_t> tid = 0;
  disk.Post([&] {
    tid = gettid();
    table_mu.lock();
    table_mu.unlock();
  });
  AwaitAsleep(tid);
  Linger();
}

}  // namespace
