// Reads a ledger of any released version into values of the current one. The bytes are untrusted,
// since a buggy program can overwrite them: every pointer goes through Memory, and every list and
// count is bounded.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/status/statusor.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "interpose/abi/ledger.h"
#include "interpose/abi/signallers.h"
#include "libwaitgraph/ledger/records.h"
#include "libwaitgraph/model/address_space.h"

namespace waitgraph {

struct LedgerThread {
  Address slot{};
  ledger::ThreadName name{};
  ledger::SlotState state = ledger::SlotState::kFree;
  Address handle{};
  std::vector<ledger::Hold> holds;
  std::vector<ledger::Wait> waits;  // Outermost first.
  std::vector<ledger::Object> services;
  ledger::Object task{};
  ledger::Object owner{};
  std::vector<ledger::Object> visits;
  ledger::OutermostWait outermost_wait{};
  bool has_unknown_holds = false;     // Of kinds from a later release, which `holds` leaves out.
  bool has_died_unannounced = false;  // Only the kernel marked it, as it does when a process dies.
  std::vector<uint32_t> idle_sites;   // For each of `services`.
};

// The few words of a slot that tell whether anything has happened to it.
struct SlotGlance {
  Address slot{};
  ledger::SlotState state = ledger::SlotState::kFree;
  uint64_t wait_token = 0;  // 0 in no wait.
  Address first_log_block{};
};

struct LedgerIncident {
  ledger::Incident incident{};
  std::vector<ledger::NamedObject> held;
  std::vector<ledger::Tracked> copies;
  std::vector<ledger::Trace> traces;
};

struct LedgerClaim {
  Address record{};
  ledger::Claim claim{};
};

// Who has signalled one object.
struct SignalHistory {
  ledger::ThreadSet threads{};
  bool is_exact = true;  // Otherwise `threads` may have more.
  std::optional<ledger::Signallers> record;

  bool MayInclude(uint32_t serial) const;
  int BitCount() const;
};

struct LedgerModule {
  Module module;
  uint32_t first_site = 0;
};

struct SiteWithStack {
  ledger::Site site{};
  std::vector<std::byte> stack;  // From the site's stack pointer.
  uint32_t origin = 0;
};

// Text from a fixed field, which may lack its terminator.
template <size_t kSize>
std::string TextOf(const char (&field)[kSize]) {
  const std::string_view text(field, kSize);
  return std::string(text.substr(0, text.find('\0')));
}

class Ledger {
 public:
  // `chunk` is the start of any one of its chunks.
  static absl::StatusOr<Ledger> Open(std::shared_ptr<const Memory> memory, Address chunk);

  const ledger::ChunkHeader& header() const { return header_; }
  const Memory& memory() const { return records_.memory(); }

  // Whether `process` has this very ledger, which it does not after an exec.
  bool IsMappedIn(const Memory& process) const;

  std::vector<LedgerThread> Threads() const;
  std::optional<LedgerThread> ReadThread(Address slot) const;
  std::vector<SlotGlance> Glance() const;
  uint64_t WaitTokenOf(Address slot) const;

  std::vector<LedgerIncident> Incidents() const;
  std::vector<LedgerModule> Modules() const;  // Newest first.
  absl::flat_hash_map<Address, ledger::Label> Labels() const;
  absl::flat_hash_map<uint32_t, Address> SavedSites() const;
  std::optional<SiteWithStack> ReadSavedSite(Address record) const;

  // Objects and steps, also the lately destroyed.
  std::vector<ledger::Tracked> TrackedRecords() const;
  // Null if the record has passed to another.
  std::optional<ledger::Tracked> ReadTracked(const ledger::Object& reference) const;
  // The records at the other end of some of its dependencies.
  std::vector<ledger::Tracked> Prerequisites(const ledger::Tracked& step) const;
  std::vector<ledger::Tracked> Borrowers(const ledger::Tracked& lender) const;
  uint64_t QueuedStepCount() const;

  // Those that are in force, and were not being changed.
  std::vector<LedgerClaim> Claims() const;
  bool HasHadClaims() const;
  std::optional<ledger::Task> ReadTask(const ledger::Object& reference) const;

  std::optional<ledger::Wake> LastWakeOf(Address address) const;
  std::optional<SignalHistory> SignalsOf(Address object) const;  // Null from an earlier shim.
  std::vector<Address> SharedSignalled() const;
  bool IsExiting() const;
  std::vector<ledger::LostThread> LostThreads() const;
  uint32_t ForkSite() const;
  std::vector<ledger::FormerServer> FormerServers() const;
  uint32_t FormerIdleSite(size_t position) const;  // Of that one among them, or 0.
  std::vector<ledger::Object> HandedOverLocks() const;
  uint64_t KindsWithHiddenLifetimes() const;
  uint64_t UntrustedKinds() const;  // A ledger::BitOfKind for each whose owners prove nothing.
  uint64_t DroppedCount() const;
  uint64_t Gaps() const;  // Bits of ledger::Gap.
  uint64_t LastAlarmMs() const;
  bool HasForked() const;
  int32_t ParentPid() const;
  std::vector<std::string> FolderAndCommand() const;  // Empty if unknown.

 private:
  Ledger(std::shared_ptr<const Memory> memory, const ledger::ChunkHeader& header)
      : records_(std::move(memory), header.sizes), header_(header) {}

  Address InRoot(size_t offset) const { return Address{header_.root} + offset; }
  template <typename T>
  T RootField(size_t offset) const {
    return offset < header_.sizes.root ? memory().Read<T>(InRoot(offset)).value_or(T{}) : T{};
  }
  std::vector<Address> ListAt(size_t root_offset) const;
  std::vector<ledger::Tracked> Related(ledger::Pointer first, ledger::DependencyType type,
                                       bool is_outward) const;

  Records records_;
  ledger::ChunkHeader header_;
};

}  // namespace waitgraph
