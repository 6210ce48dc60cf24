// What a thread waits for among the objects of the threading module, and who holds that.
//
// An RLock and a join name their thread. A Lock names none, and any thread may release it, so its
// holder is inferred only from a `with` block, and only if no running code releases it by hand.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "libwaitgraph/runtimes/cpython/threads.h"

namespace waitgraph::cpython {

class Waits {
 public:
  Waits(Objects& objects, Threads& threads) : objects_(objects), threads_(threads) {}

  std::optional<InterpretedWait> Explain(pid_t tid, Address semaphore);

  // The name of its threading.Thread.
  std::string NameOfThread(pid_t tid);

 private:
  // A `with` block that has been entered and not left.
  struct Block {
    pid_t tid;
    std::vector<InterpretedFrame> entered_at;
  };

  bool IsLock(Address object);
  Address LockOf(Address lock_or_condition);
  Address SelfOf(const Call& call);
  const Calls& CallsOf(pid_t tid);
  std::string NameIn(const Calls& stack, Address object);

  Address FindAwaitedLock(const Call& innermost, Address semaphore);
  pid_t FindJoinedByHandle(Address semaphore);
  pid_t FindJoinedByLock(Address lock);
  InterpretedWait DescribeCondition(const Calls& stack);

  InterpretedWait DescribeLock(const Calls& stack, Address lock);
  void FindRlockOwner(InterpretedWait& rlock);
  void AddBlocks(pid_t tid, const Calls& stack, size_t index, const std::vector<Address>& let_go);
  void AddBlocksOf(pid_t tid);
  const std::vector<Block>& BlocksOn(Address lock);
  const std::set<Address>& LocksReleasedByHand();

  Objects& objects_;
  Threads& threads_;
  std::map<pid_t, Calls> calls_;
  std::optional<std::map<Address, std::vector<Block>>> blocks_;  // By their locks.
  std::optional<std::map<Address, pid_t>> life_locks_;
  std::optional<std::set<Address>> released_by_hand_;
  std::map<Address, InterpretedWait> locks_;
};

}  // namespace waitgraph::cpython
