// A ledger in a fake process's memory, written as the shim would.
#pragma once

#include <map>
#include <vector>

#include "interpose/abi/ledger.h"
#include "tests/unit/process/fake_process.h"

namespace waitgraph::test {

class FakeLedger {
 public:
  // Each thread that the process has by now gets a slot.
  explicit FakeLedger(FakeProcess& process);

  void Hold(pid_t tid, ledger::Object lock, const std::string& taken_in = "main");

  // Also puts the thread to sleep on a futex, called from `calls`.
  void Wait(pid_t tid, const ledger::Object& object, const Calls& calls = {{"main"}},
            const ledger::Object& relocked = {});

  void SetState(pid_t tid, ledger::SlotState state);

  // A thread has released it that had not taken it.
  void HandOver(const ledger::Object& lock);

 private:
  static constexpr size_t kMaxHolds = 8;

  struct Thread {
    Address address{};
    ledger::Slot slot{};
    size_t hold_count = 0;
  };

  void Publish();

  FakeProcess& process_;
  Address root_address_{};
  ledger::Root root_{};
  std::map<pid_t, Thread> threads_;
};

inline ledger::Object Recorded(ResourceKind kind, Address address, uint8_t mode = 0,
                               uint32_t generation = 1) {
  return {.address = Raw(address), .generation = generation, .kind = kind, .mode = mode};
}

}  // namespace waitgraph::test
