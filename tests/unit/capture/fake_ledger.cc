#include "tests/unit/capture/fake_ledger.h"

namespace waitgraph::test {

FakeLedger::FakeLedger(FakeProcess& process) : process_(process) {
  constexpr size_t kChunkSize = ledger::kRootOffset + sizeof(ledger::Root);
  const Address chunk = process.Allocate(kChunkSize);
  process.mappings.back().path = std::string("/memfd:") + ledger::kChunkName + " (deleted)";
  root_address_ = chunk + ledger::kRootOffset;
  process.memory->Write(chunk, ledger::ChunkHeader{.magic = ledger::kMagic,
                                                   .version = ledger::kVersion,
                                                   .pid = process.facts.inner_pid,
                                                   .base = Raw(chunk),
                                                   .size = kChunkSize,
                                                   .root = Raw(root_address_)});
  uint32_t serial = 0;
  for (const auto& [tid, facts] : process.threads) {
    Thread& thread = threads_[tid];
    thread.address = process.Allocate(sizeof(ledger::Slot));
    thread.slot.next = std::exchange(root_.slots, Raw(thread.address));
    thread.slot.state = ledger::SlotState::kRunning;
    thread.slot.thread = {++serial, facts.inner_tid};
    thread.slot.holds = Raw(process.Allocate(kMaxHolds * sizeof(ledger::Hold)));
    thread.slot.hold_capacity = kMaxHolds;
  }
  Publish();
}

void FakeLedger::Hold(pid_t tid, ledger::Object lock, const std::string& taken_in) {
  Thread& thread = threads_.at(tid);
  lock.state = ledger::HoldState::kHeld;
  process_.memory->Write(
      Address{thread.slot.holds} + thread.hold_count++ * sizeof(ledger::Hold),
      ledger::Hold{.lock = lock, .site = {.pc = Raw(process_.symbols.PcIn({taken_in}))}});
}

void FakeLedger::Wait(pid_t tid, const ledger::Object& object, const Calls& calls,
                      const ledger::Object& relocked) {
  const bool gives_up = (object.mode & ledger::kGivesUp) != 0;
  process_.WaitOnFutex(
      tid, {.word = Address{object.address}, .is_private = true, .has_timeout = gives_up}, calls);
  ledger::Slot& slot = threads_.at(tid).slot;
  slot.wait_depth = 1;
  slot.waits[0] = {.object = object,
                   .mutex = relocked,
                   .token = ++slot.sequence,
                   .site = {Raw(process_.symbols.PcIn(calls.front())), Raw(process_.StackOf(tid))}};
  Publish();
}

void FakeLedger::SetState(pid_t tid, ledger::SlotState state) {
  threads_.at(tid).slot.state = state;
  Publish();
}

void FakeLedger::HandOver(const ledger::Object& lock) {
  root_.handed_over[root_.handed_over_count++ % ledger::kHandedOverLocks] = lock;
  Publish();
}

void FakeLedger::Publish() {
  process_.memory->Write(root_address_, root_);
  for (const auto& [tid, thread] : threads_) process_.memory->Write(thread.address, thread.slot);
}

}  // namespace waitgraph::test
