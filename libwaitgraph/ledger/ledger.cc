#include "libwaitgraph/ledger/ledger.h"

#include <algorithm>
#include <cstddef>

#include "libwaitgraph/ledger/versions.h"

namespace waitgraph {
namespace {

using ledger::Root;
using ledger::Slot;

constexpr size_t kMaxListSize = size_t{1} << 20;
constexpr size_t kMaxHolds = size_t{1} << 20;
constexpr size_t kMaxHeldInIncident = 64;
constexpr size_t kMaxCopiesInIncident = 64;
constexpr size_t kMaxDependencies = 4096;
constexpr size_t kMaxSliceSize = size_t{1} << 20;
constexpr int kReadAttempts = 3;

void ReadHolds(const Records& records, const Slot& slot, LedgerThread& thread) {
  const size_t capacity = std::min<size_t>(slot.hold_capacity, kMaxHolds);
  for (size_t done = 0, batch = 4; done < capacity; done += batch, batch *= 4) {
    const size_t wanted = std::min(batch, capacity - done);
    const auto read = records.ReadArray<ledger::Hold>(
        Address{slot.holds} + done * records.SizeOf<ledger::Hold>(), wanted);
    for (const ledger::Hold& hold : read) {
      if (hold.lock.state == ledger::HoldState::kFree) return;
      if (hold.lock.state != ledger::HoldState::kHeld) continue;
      if (HasOwner(hold.lock.kind)) thread.holds.push_back(hold);
      thread.has_unknown_holds |=
          hold.lock.kind != ledger::Kind::kNone && TraitsOf(hold.lock.kind) == 0;
    }
    if (read.size() < wanted) break;
  }
}

// A thread that glibc started can end without the shim's knowing.
ledger::SlotState StateOf(ledger::SlotState recorded, uint64_t life_word) {
  const bool has_died = recorded == ledger::SlotState::kRunning && ledger::HasDied(life_word);
  return has_died ? ledger::SlotState::kExiting : recorded;
}

uint64_t ReadWaitToken(const Memory& memory, Address slot, uint32_t depth) {
  if (depth == 0 || depth > ledger::kMaxNestedWaits) return 0;
  const Address wait = slot + offsetof(Slot, waits) + (depth - 1) * sizeof(ledger::Wait);
  return memory.Read<uint64_t>(wait + offsetof(ledger::Wait, token)).value_or(0);
}

}  // namespace

absl::StatusOr<Ledger> Ledger::Open(std::shared_ptr<const Memory> memory, Address chunk) {
  const absl::StatusOr<ledger::ChunkHeader> header = ReadChunkHeader(*memory, chunk);
  if (!header.ok()) return header.status();
  return Ledger(std::move(memory), *header);
}

bool Ledger::IsMappedIn(const Memory& process) const {
  return process.Read<uint64_t>(Address{header_.base} + offsetof(ledger::ChunkHeader, nonce)) ==
         header_.nonce;
}

// Every record starts with its `next`.
std::vector<Address> Ledger::ListAt(size_t root_offset) const {
  std::vector<Address> records;
  for (std::optional next = RootField<Address>(root_offset); next && *next != Address{};
       next = memory().Read<Address>(*next)) {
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
    const auto before = memory().Read<uint64_t>(address + offsetof(Slot, sequence));
    const std::optional<Slot> slot = records_.Read<Slot>(address);
    if (!slot || slot->state == ledger::SlotState::kFree) return std::nullopt;
    LedgerThread thread{address, slot->thread, StateOf(slot->state, slot->life[0]),
                        Address{slot->handle}};
    thread.has_died_unannounced = thread.state != slot->state;
    ReadHolds(records_, *slot, thread);
    for (size_t i = 0; i < ledger::kMaxServedQueues; ++i) {
      if (slot->served[i].queue.kind == ledger::Kind::kNone) continue;
      thread.services.push_back(slot->served[i].queue);
      thread.idle_sites.push_back(slot->idle_sites[i]);
    }
    thread.outermost_wait = slot->outermost_wait;
    thread.task = slot->task;
    thread.owner = slot->owner;
    for (size_t i = 0; i < std::min<size_t>(slot->visit_depth, ledger::kMaxVisits); ++i) {
      thread.visits.push_back(slot->visits[i].subject);
    }
    const bool is_whole = before == memory().Read<uint64_t>(address + offsetof(Slot, sequence));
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
    if (memory().ReadSome(address, bytes) != bytes.size()) continue;
    const uint64_t life_word =
        records_.SizeOf<Slot>() > offsetof(Slot, life)
            ? memory().Read<uint64_t>(address + offsetof(Slot, life)).value_or(0)
            : 0;
    glances.push_back({address, StateOf(head.state, life_word),
                       ReadWaitToken(memory(), address, head.wait_depth),
                       Address{head.first_log_block}});
  }
  return glances;
}

uint64_t Ledger::WaitTokenOf(Address slot) const {
  return ReadWaitToken(memory(), slot,
                       memory().Read<uint32_t>(slot + offsetof(Slot, wait_depth)).value_or(0));
}

std::vector<LedgerIncident> Ledger::Incidents() const {
  std::vector<LedgerIncident> incidents;
  for (const Address address : ListAt(offsetof(Root, incidents))) {
    const auto incident = records_.Read<ledger::Incident>(address);
    if (!incident || incident->count == 0) continue;
    const size_t copy_count = std::min<size_t>(incident->copy_count, kMaxCopiesInIncident);
    const size_t held_count = std::min<size_t>(incident->held_count, kMaxHeldInIncident);
    incidents.push_back(
        {*incident,
         records_.ReadArray<ledger::NamedObject>(address + records_.SizeOf<ledger::Incident>(),
                                                 held_count),
         records_.ReadArray<ledger::Tracked>(Address{incident->copies}, copy_count),
         memory().ReadArray<ledger::Trace>(Address{incident->traces},
                                           std::min(incident->trace_count, ledger::kTraces))});
  }
  std::ranges::reverse(incidents);
  return incidents;
}

std::vector<LedgerModule> Ledger::Modules() const {
  std::vector<LedgerModule> modules;
  for (const Address address : ListAt(offsetof(Root, modules))) {
    const auto record = records_.Read<ledger::Module>(address);
    if (!record || record->build_id_size > sizeof(record->build_id)) continue;
    const auto path =
        memory().ReadArray<char>(address + records_.SizeOf<ledger::Module>(), record->path_size);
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
    if (const auto label = records_.Read<ledger::Label>(address)) {
      labels.emplace(Address{label->address}, *label);
    }
  }
  return labels;
}

absl::flat_hash_map<uint32_t, Address> Ledger::SavedSites() const {
  absl::flat_hash_map<uint32_t, Address> sites;
  for (const Address address : ListAt(offsetof(Root, sites))) {
    if (const auto id = memory().Read<uint32_t>(address + offsetof(ledger::SavedSite, id))) {
      sites.emplace(*id, address);
    }
  }
  return sites;
}

std::optional<SiteWithStack> Ledger::ReadSavedSite(Address record) const {
  const auto saved = records_.Read<ledger::SavedSite>(record);
  if (!saved) return std::nullopt;
  const size_t size = std::min<size_t>(saved->slice_size, kMaxSliceSize);
  return SiteWithStack{
      saved->site,
      memory().ReadArray<std::byte>(record + records_.SizeOf<ledger::SavedSite>(), size),
      saved->origin};
}

std::vector<ledger::Tracked> Ledger::TrackedRecords() const {
  std::vector<ledger::Tracked> records;
  for (const Address address : ListAt(offsetof(Root, tracked))) {
    const auto record = records_.Read<ledger::Tracked>(address);
    if (record && record->self.address == Raw(address)) records.push_back(*record);
  }
  std::ranges::sort(records, {}, [](const ledger::Tracked& each) { return each.self.generation; });
  return records;
}

std::optional<ledger::Tracked> Ledger::ReadTracked(const ledger::Object& reference) const {
  const auto record = records_.Read<ledger::Tracked>(Address{reference.address});
  return record && IsSameObject(record->self, reference) ? record : std::nullopt;
}

std::vector<ledger::Tracked> Ledger::Related(ledger::Pointer first, ledger::DependencyType type,
                                             bool is_outward) const {
  std::vector<ledger::Tracked> records;
  auto dependency = memory().Read<ledger::Dependency>(Address{first});
  for (size_t i = 0; dependency && i < kMaxDependencies; ++i) {
    const auto record =
        records_.Read<ledger::Tracked>(Address{is_outward ? dependency->to : dependency->from});
    if (record && dependency->type == type) records.push_back(*record);
    dependency = memory().Read<ledger::Dependency>(
        Address{is_outward ? dependency->next_out : dependency->next_in});
  }
  std::ranges::reverse(records);
  return records;
}

std::vector<ledger::Tracked> Ledger::Prerequisites(const ledger::Tracked& step) const {
  return Related(step.first_out, ledger::DependencyType::kComesAfter, true);
}

std::vector<ledger::Tracked> Ledger::Borrowers(const ledger::Tracked& lender) const {
  return Related(lender.first_in, ledger::DependencyType::kBorrows, false);
}

uint64_t Ledger::QueuedStepCount() const {
  return RootField<uint64_t>(offsetof(Root, queued_steps));
}

std::vector<LedgerClaim> Ledger::Claims() const {
  std::vector<LedgerClaim> claims;
  for (const Address address : ListAt(offsetof(Root, claims))) {
    const Address token = address + offsetof(ledger::Claim, token);
    const uint64_t before = memory().Read<uint64_t>(token).value_or(0);
    const auto claim = records_.Read<ledger::Claim>(address);
    if (claim && claim->role != ledger::Role::kNone && before != 0 &&
        before == memory().Read<uint64_t>(token)) {
      claims.push_back({address, *claim});
    }
  }
  std::ranges::sort(claims, {}, [](const LedgerClaim& each) { return each.claim.token; });
  return claims;
}

bool Ledger::HasHadClaims() const { return RootField<uint64_t>(offsetof(Root, claims)) != 0; }

std::optional<ledger::Task> Ledger::ReadTask(const ledger::Object& reference) const {
  const auto task = records_.Read<ledger::Task>(Address{reference.address});
  return task && IsSameObject(task->self, reference) ? task : std::nullopt;
}

std::optional<ledger::Wake> Ledger::LastWakeOf(Address address) const {
  const auto wake = memory().Read<ledger::Wake>(
      InRoot(offsetof(Root, wakes) + ledger::WakeCell(Raw(address)) * sizeof(ledger::Wake)));
  const bool is_valid =
      wake && wake->address == Raw(address) && wake->checksum == WakeChecksum(*wake);
  return is_valid ? wake : std::nullopt;
}

std::vector<ledger::FormerServer> Ledger::FormerServers() const {
  return memory().ReadArray<ledger::FormerServer>(InRoot(offsetof(Root, former_servers)),
                                                  ledger::kFormerServers);
}

uint32_t Ledger::FormerIdleSite(size_t position) const {
  return RootField<uint32_t>(offsetof(Root, former_idle_sites) + position * sizeof(uint32_t));
}

std::vector<ledger::Object> Ledger::HandedOverLocks() const {
  auto locks = memory().ReadArray<ledger::Object>(InRoot(offsetof(Root, handed_over)),
                                                  ledger::kHandedOverLocks);
  if (const auto more = RootField<uint64_t>(offsetof(Root, more_handed_over))) {
    // Entries are not counted in the order of their places, so this reads some past the count.
    const auto count = RootField<uint64_t>(offsetof(Root, handed_over_count));
    const auto later = memory().ReadArray<ledger::Object>(
        Address{more}, std::min(count, ledger::kMoreHandedOverLocks));
    locks.insert(locks.end(), later.begin(), later.end());
  }
  std::erase_if(locks, [](const ledger::Object& lock) { return lock.address == 0; });
  return locks;
}

uint64_t Ledger::KindsWithHiddenLifetimes() const {
  return RootField<uint64_t>(offsetof(Root, kinds_with_hidden_lifetimes));
}

uint64_t Ledger::UntrustedKinds() const {
  if (const auto kinds = RootField<uint64_t>(offsetof(Root, untrusted_kinds))) return kinds;
  const auto count = RootField<uint64_t>(offsetof(Root, handed_over_count));
  const bool has_more = RootField<uint64_t>(offsetof(Root, more_handed_over)) != 0;
  return count <= ledger::kHandedOverLocks + (has_more ? ledger::kMoreHandedOverLocks : 0)
             ? 0
             : UINT64_MAX;
}

uint64_t Ledger::DroppedCount() const { return RootField<uint64_t>(offsetof(Root, dropped)); }

uint64_t Ledger::Gaps() const { return RootField<uint64_t>(offsetof(Root, gaps)); }

uint64_t Ledger::LastAlarmMs() const { return RootField<uint64_t>(offsetof(Root, last_alarm_ms)); }

int32_t Ledger::ParentPid() const { return RootField<int32_t>(offsetof(Root, parent_pid)); }

std::vector<std::string> Ledger::FolderAndCommand() const {
  const Address record = RootField<Address>(offsetof(Root, command));
  const uint64_t size = records_.Read<ledger::Command>(record).value_or(ledger::Command{}).size;
  std::vector<std::string> words(1);
  for (const char letter : memory().ReadArray<char>(record + records_.SizeOf<ledger::Command>(),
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

bool Ledger::HasForked() const { return RootField<uint32_t>(offsetof(Root, has_forked)) != 0; }

}  // namespace waitgraph
