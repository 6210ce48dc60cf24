// Synchronous calls to hand-written queues, with and without annotations.
#include <semaphore.h>
#include <unistd.h>
#include <waitgraph/annotations.h>

#include <future>
#include <latch>

#include "tests/scenarios/programs/declared_worker.h"

std::mutex document_mu;

namespace {

VISIBLE void Decode() {
  const std::lock_guard lock(document_mu);  // @decode
}

template <typename Executor>
VISIBLE void SaveDocument(Executor& disk, void (*task)()) {
  const std::lock_guard lock(document_mu);  // @save_locks
  disk.Call(task);                          // @save_calls
}

void Nothing() {}

class SpinLock {
 public:
  void Lock() {
    waitgraph_lock_wait(this, 0);
    while (is_taken_.exchange(true)) Pause();
    waitgraph_lock_acquired(this, 0);
  }

 private:
  std::atomic<bool> is_taken_ = false;
};

}  // namespace

SCENARIO(call_under_lock) {
  Worker disk("disk");
  for (int i = 0; i < 3; ++i) SaveDocument(disk, Nothing);
}

SCENARIO(call_under_lock_that_the_target_takes) {
  Worker disk("disk");
  disk.Call(Decode);
  SaveDocument(disk, Nothing);
}

SCENARIO(call_needs_the_held_lock) {
  Worker disk("disk");
  SaveDocument(disk, Nothing);
  SaveDocument(disk, Decode);
}

SCENARIO(calls_without_locks) {
  Worker ui("ui");
  Worker disk("disk");
  for (int i = 0; i < 10; ++i) ui.Call([&] { disk.Call(Decode); });
}

SCENARIO(post_under_lock) {
  Worker disk("disk");
  const std::lock_guard lock(document_mu);
  disk.Post(Decode);
}

SCENARIO(declared_call_under_lock) {
  DeclaredWorker disk("disk");
  waitgraph::SetName(&document_mu, "the document");
  SaveDocument(disk, Nothing);
}

SCENARIO(declared_call_needs_the_held_lock) {
  DeclaredWorker disk("disk");
  SaveDocument(disk, Decode);
}

SCENARIO(declared_call_to_itself) {
  DeclaredWorker ui("ui");
  ui.Call([&] { ui.Call(Nothing); });
}

SCENARIO(declared_call_waits_with_its_mutex) {
  const waitgraph::Executor io("io");
  std::condition_variable done;
  std::unique_lock lock(document_mu);
  const waitgraph::SyncCallScope call(io);
  done.wait_for(lock, std::chrono::milliseconds(1));
}

SCENARIO(lock_held_at_callback) {
  waitgraph::ExpectNoLocksHeld();
  const std::lock_guard lock(document_mu);
  waitgraph::ExpectNoLocksHeld();  // @expect_no_locks
}

SCENARIO(wrong_executor) {
  DeclaredWorker ui("ui");
  ui.Call([&] { waitgraph::ExpectOn(ui.executor()); });
  waitgraph::ExpectOn(ui.executor());  // @expect_on
}

SCENARIO(unknown_executor) { waitgraph_serve_begin(&document_mu); }

SCENARIO(unbalanced_call_scope) { waitgraph_sync_call_end(nullptr); }

SCENARIO(home_made_lock) {
  static SpinLock spin;
  static Meeting both(2);
  waitgraph::SetName(&spin, "cache");
  RunTogether({{"left",
                [] {
                  spin.Lock();
                  both.Arrive();
                  Decode();
                }},
               {"right", [] {
                  const std::lock_guard lock(document_mu);
                  both.Arrive();
                  spin.Lock();
                }}});
}
