#include "libwaitgraph/ledger/ledger.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>

namespace waitgraph {
namespace {

using ledger::Root;
using ledger::Slot;

constexpr size_t kMaxListSize = size_t{1} << 20;
constexpr size_t kMaxHolds = size_t{1} << 20;
constexpr size_t kMaxHeldInIncident = 64;
constexpr size_t kMaxCopiesInIncident = 64;
constexpr size_t kMaxLinksFollowed = 4096;
constexpr size_t kMaxSliceSize = size_t{1} << 20;
constexpr int kReadAttempts = 3;

std::vector<ledger::Hold> ReadHolds(const Memory& memory, const Slot& slot) {
  std::vector<ledger::Hold> holds;
  const size_t capacity = std::min<size_t>(slot.hold_capacity, kMaxHolds);
  for (size_t done = 0, batch = 4; done < capacity; done += batch, batch *= 4) {
    const size_t wanted = std::min(batch, capacity - done);
    const auto read =
        memory.ReadArray<ledger::Hold>(Address{slot.holds} + done * sizeof(ledger::Hold), wanted);
    for (const ledger::Hold& hold : read) {
      if (hold.lock.state == ledger::HoldState::kFree) return holds;
      if (hold.lock.state == ledger::HoldState::kHeld && HasOwner(hold.lock.kind)) {
        holds.push_back(hold);
      }
    }
    if (read.size() < wanted) break;
  }
  return holds;
}

uint64_t ReadWaitToken(const Memory& memory, Address slot, uint32_t depth) {
  if (depth == 0 || depth > ledger::kMaxNestedWaits) return 0;
  const Address wait = slot + offsetof(Slot, waits) + (depth - 1) * sizeof(ledger::Wait);
  return memory.Read<uint64_t>(wait + offsetof(ledger::Wait, token)).value_or(0);
}

}  // namespace

absl::StatusOr<Ledger> Ledger::Open(std::shared_ptr<const Memory> memory, Address chunk) {
  const auto header = memory->Read<ledger::ChunkHeader>(chunk);
  if (!header || header->magic != ledger::kMagic) {
    return absl::DataLossError("its ledger cannot be read, or has been overwritten");
  }
  if (header->version != ledger::kVersion) {
    return absl::UnimplementedError(fmt::format(
        "its ledger has version {}, and this waitgraph reads version {}; use the waitgraph that "
        "came with its shim",
        header->version, ledger::kVersion));
  }
  return Ledger(std::move(memory), *header);
}

bool Ledger::IsMappedIn(const Memory& process) const {
  const auto mapped = process.Read<ledger::ChunkHeader>(Address{header_.base});
  return mapped && mapped->nonce == header_.nonce;
}

// Every record starts with its `next`.
std::vector<Address> Ledger::ListAt(size_t root_offset) const {
  std::vector<Address> records;
  for (auto next = memory_->Read<Address>(InRoot(root_offset)); next && *next != Address{};
       next = memory_->Read<Address>(*next)) {
    // In a list that loops, a record comes to equal the one at half its position.
    if (records.size() == kMaxListSize ||
        (!records.empty() && records[records.size() / 2] == *next)) {
      records.resize(records.size() / 2 + 1);
      break;
    }
    records.push_back(*next);
  }
  return records;
}

std::optional<LedgerThread> Ledger::ReadThread(Address address) const {
  for (int attempt = 1;; ++attempt) {
    // The sequence number is read on its own, since a block copy has no order.
    const auto before = memory_->Read<uint64_t>(address + offsetof(Slot, sequence));
    const std::optional<Slot> slot = memory_->Read<Slot>(address);
    if (!slot || slot->state == ledger::SlotState::kFree) return std::nullopt;
    LedgerThread thread{address, slot->thread, slot->state, Address{slot->handle},
                        ReadHolds(*memory_, *slot)};
    for (const ledger::ServedQueue& service : slot->served) {
      if (service.queue.kind != ledger::Kind::kNone) thread.services.push_back(service.queue);
    }
    thread.task = slot->task;
    thread.owner = slot->owner;
    for (size_t i = 0; i < std::min<size_t>(slot->visit_depth, ledger::kMaxVisits); ++i) {
      thread.visits.push_back(slot->visits[i].subject);
    }
    const bool is_whole = before == memory_->Read<uint64_t>(address + offsetof(Slot, sequence));
    if (is_whole && slot->wait_depth <= ledger::kMaxNestedWaits) {
      thread.waits.assign(slot->waits, slot->waits + slot->wait_depth);
    }
    if (is_whole || attempt == kReadAttempts) return thread;
  }
}

std::vector<LedgerThread> Ledger::Threads() const {
  std::vector<LedgerThread> threads;
  for (const Address slot : ListAt(offsetof(Root, slots))) {
    if (std::optional<LedgerThread> thread = ReadThread(slot))
      threads.push_back(*std::move(thread));
  }
  std::ranges::sort(threads, {}, [](const LedgerThread& thread) { return thread.name.serial; });
  return threads;
}

std::vector<SlotGlance> Ledger::Glance() const {
  std::vector<SlotGlance> glances;
  for (const Address address : ListAt(offsetof(Root, slots))) {
    Slot head;
    const auto bytes = std::as_writable_bytes(std::span(&head, 1)).first(offsetof(Slot, served));
    if (memory_->ReadSome(address, bytes) != bytes.size()) continue;
    glances.push_back({address, head.state, ReadWaitToken(*memory_, address, head.wait_depth),
                       Address{head.first_log_block}});
  }
  return glances;
}

uint64_t Ledger::WaitTokenOf(Address slot) const {
  return ReadWaitToken(*memory_, slot,
                       memory_->Read<uint32_t>(slot + offsetof(Slot, wait_depth)).value_or(0));
}

std::vector<LedgerIncident> Ledger::Incidents() const {
  std::vector<LedgerIncident> incidents;
  for (const Address address : ListAt(offsetof(Root, incidents))) {
    const auto incident = memory_->Read<ledger::Incident>(address);
    if (!incident || incident->count == 0) continue;
    const size_t copy_count = std::min<size_t>(incident->copy_count, kMaxCopiesInIncident);
    const size_t held_count = std::min<size_t>(incident->held_count, kMaxHeldInIncident);
    incidents.push_back(
        {*incident,
         memory_->ReadArray<ledger::NamedObject>(address + sizeof(*incident), held_count),
         memory_->ReadArray<ledger::Tracked>(Address{incident->copies}, copy_count),
         memory_->ReadArray<ledger::Trace>(Address{incident->traces},
                                           std::min(incident->trace_count, ledger::kTraces))});
  }
  std::ranges::reverse(incidents);
  return incidents;
}

std::vector<LedgerModule> Ledger::Modules() const {
  std::vector<LedgerModule> modules;
  for (const Address address : ListAt(offsetof(Root, modules))) {
    const auto record = memory_->Read<ledger::Module>(address);
    if (!record || record->build_id_size > sizeof(record->build_id)) continue;
    const auto path = memory_->ReadArray<char>(address + sizeof(*record), record->path_size);
    modules.push_back({{.path = {path.begin(), path.end()},
                        .start = Address{record->start},
                        .end = Address{record->end},
                        .build_id = {record->build_id, record->build_id + record->build_id_size}},
                       record->first_site});
  }
  return modules;
}

absl::flat_hash_map<Address, ledger::Label> Ledger::Labels() const {
  absl::flat_hash_map<Address, ledger::Label> labels;
  for (const Address address : ListAt(offsetof(Root, labels))) {
    if (const auto label = memory_->Read<ledger::Label>(address)) {
      labels.emplace(Address{label->address}, *label);
    }
  }
  return labels;
}

absl::flat_hash_map<uint32_t, Address> Ledger::SavedSites() const {
  absl::flat_hash_map<uint32_t, Address> sites;
  for (const Address address : ListAt(offsetof(Root, sites))) {
    if (const auto id = memory_->Read<uint32_t>(address + offsetof(ledger::SavedSite, id))) {
      sites.emplace(*id, address);
    }
  }
  return sites;
}

std::optional<SiteWithStack> Ledger::ReadSavedSite(Address record) const {
  const auto saved = memory_->Read<ledger::SavedSite>(record);
  if (!saved) return std::nullopt;
  const size_t size = std::min<size_t>(saved->slice_size, kMaxSliceSize);
  return SiteWithStack{saved->site, memory_->ReadArray<std::byte>(record + sizeof(*saved), size),
                       saved->origin};
}

std::vector<ledger::Tracked> Ledger::TrackedRecords() const {
  std::vector<ledger::Tracked> records;
  for (const Address address : ListAt(offsetof(Root, tracked))) {
    const auto record = memory_->Read<ledger::Tracked>(address);
    if (record && record->self.address == Raw(address)) records.push_back(*record);
  }
  std::ranges::sort(records, {}, [](const ledger::Tracked& each) { return each.self.generation; });
  return records;
}

std::optional<ledger::Tracked> Ledger::ReadTracked(const ledger::Object& reference) const {
  const auto record = memory_->Read<ledger::Tracked>(Address{reference.address});
  return record && IsSameObject(record->self, reference) ? record : std::nullopt;
}

std::vector<ledger::Tracked> Ledger::Linked(ledger::Pointer first, ledger::DependencyType type,
                                            bool is_outward) const {
  std::vector<ledger::Tracked> records;
  auto link = memory_->Read<ledger::Dependency>(Address{first});
  for (size_t i = 0; link && i < kMaxLinksFollowed; ++i) {
    const auto record = memory_->Read<ledger::Tracked>(Address{is_outward ? link->to : link->from});
    if (record && link->type == type) records.push_back(*record);
    link = memory_->Read<ledger::Dependency>(Address{is_outward ? link->next_out : link->next_in});
  }
  std::ranges::reverse(records);
  return records;
}

std::vector<ledger::Tracked> Ledger::Prerequisites(const ledger::Tracked& step) const {
  return Linked(step.first_out, ledger::DependencyType::kComesAfter, true);
}

std::vector<ledger::Tracked> Ledger::Borrowers(const ledger::Tracked& lender) const {
  return Linked(lender.first_in, ledger::DependencyType::kBorrows, false);
}

uint64_t Ledger::QueuedStepCount() const {
  return memory_->Read<uint64_t>(InRoot(offsetof(Root, queued_steps))).value_or(0);
}

std::vector<LedgerClaim> Ledger::Claims() const {
  std::vector<LedgerClaim> claims;
  for (const Address address : ListAt(offsetof(Root, claims))) {
    const Address token = address + offsetof(ledger::Claim, token);
    const uint64_t before = memory_->Read<uint64_t>(token).value_or(0);
    const auto claim = memory_->Read<ledger::Claim>(address);
    if (claim && claim->role != ledger::Role::kNone && before != 0 &&
        before == memory_->Read<uint64_t>(token)) {
      claims.push_back({address, *claim});
    }
  }
  std::ranges::sort(claims, {}, [](const LedgerClaim& each) { return each.claim.token; });
  return claims;
}

bool Ledger::HasHadClaims() const {
  return memory_->Read<uint64_t>(InRoot(offsetof(Root, claims))).value_or(0) != 0;
}

std::optional<ledger::Task> Ledger::ReadTask(const ledger::Object& reference) const {
  const auto task = memory_->Read<ledger::Task>(Address{reference.address});
  return task && IsSameObject(task->self, reference) ? task : std::nullopt;
}

std::optional<ledger::Wake> Ledger::LastWakeOf(Address address) const {
  const auto wake = memory_->Read<ledger::Wake>(
      InRoot(offsetof(Root, wakes) + ledger::WakeCell(Raw(address)) * sizeof(ledger::Wake)));
  const bool is_valid =
      wake && wake->address == Raw(address) && wake->checksum == WakeChecksum(*wake);
  return is_valid ? wake : std::nullopt;
}

std::vector<ledger::FormerServer> Ledger::FormerServers() const {
  return memory_->ReadArray<ledger::FormerServer>(InRoot(offsetof(Root, former_servers)),
                                                  ledger::kFormerServers);
}

std::vector<ledger::Object> Ledger::HandedOverLocks() const {
  auto locks = memory_->ReadArray<ledger::Object>(InRoot(offsetof(Root, handed_over)),
                                                  ledger::kHandedOverLocks);
  std::erase_if(locks, [](const ledger::Object& lock) { return lock.address == 0; });
  return locks;
}

bool Ledger::CanTrustOwners() const {
  return memory_->Read<uint64_t>(InRoot(offsetof(Root, handed_over_count))).value_or(0) <=
         ledger::kHandedOverLocks;
}

uint64_t Ledger::DroppedCount() const {
  return memory_->Read<uint64_t>(InRoot(offsetof(Root, dropped))).value_or(0);
}

int32_t Ledger::ParentPid() const {
  return memory_->Read<int32_t>(InRoot(offsetof(Root, parent_pid))).value_or(0);
}

std::vector<std::string> Ledger::FolderAndCommand() const {
  const Address record =
      memory_->Read<Address>(InRoot(offsetof(Root, command))).value_or(Address{});
  const uint64_t size = memory_->Read<ledger::Command>(record).value_or(ledger::Command{}).size;
  std::vector<std::string> words(1);
  for (const char letter : memory_->ReadArray<char>(record + sizeof(ledger::Command),
                                                    std::min(size, ledger::kMaxCommandSize))) {
    if (letter == '\0') {
      words.emplace_back();
    } else {
      words.back() += letter;
    }
  }
  words.pop_back();
  return words;
}

bool Ledger::HasForked() const {
  return memory_->Read<uint32_t>(InRoot(offsetof(Root, has_forked))).value_or(0) != 0;
}

}  // namespace waitgraph
