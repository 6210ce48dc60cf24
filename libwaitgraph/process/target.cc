#include "libwaitgraph/process/target.h"

#include <absl/container/flat_hash_map.h>
#include <absl/hash/hash.h>
#include <fmt/format.h>
#include <sys/syscall.h>

#include <algorithm>

#include "libwaitgraph/symbols/elf_image.h"

namespace waitgraph {
namespace {

constexpr std::string_view kDeleted = " (deleted)";

bool Overlap(const Module& one, const Module& other) {
  return one.start < other.end && other.start < one.end;
}

}  // namespace

const ledger::Wait* RecordedWait(const ThreadState& thread) {
  if (!thread.recorded || thread.recorded->waits.empty() || thread.state == RunState::kExited) {
    return nullptr;
  }
  const ledger::Wait& wait = thread.recorded->waits.back();
  const ledger::Kind kind = wait.object.kind;
  const bool may_spin = kind == ledger::Kind::kSpinlock || kind == ledger::Kind::kCustomLock ||
                        kind == ledger::Kind::kExecutor || kind == ledger::Kind::kTrackedObject ||
                        kind == ledger::Kind::kStep;
  if (may_spin || wait.retries > 0) return &wait;
  // The thread is about to leave the wait, has left it by longjmp, or is in a signal handler.
  const bool is_elsewhere =
      thread.state == RunState::kRunning || (thread.call && thread.call->number != SYS_futex &&
                                             thread.call->number != SYS_restart_syscall);
  return is_elsewhere ? nullptr : &wait;
}

uint64_t WaitToken(const ThreadState& thread) {
  if (const ledger::Wait* wait = RecordedWait(thread)) return wait->token;
  if (!thread.call || !thread.registers) return 0;
  // A stop turns some calls into restart_syscall, so the number is left out.
  return absl::HashOf(thread.call->arguments[0], thread.registers->pc, thread.registers->sp()) |
         uint64_t{1} << 63;
}

std::string_view WithoutDeletedMark(std::string_view path) {
  return path.substr(0, path.size() - (path.ends_with(kDeleted) ? kDeleted.size() : 0));
}

const std::vector<Mapping>& Target::mappings() {
  if (!mappings_) mappings_ = read_mappings ? read_mappings() : std::vector<Mapping>();
  return *mappings_;
}

const Mapping* Target::MappingAt(Address address) {
  const auto found = std::ranges::upper_bound(mappings(), address, {}, &Mapping::end);
  return found != mappings().end() && found->start <= address ? &*found : nullptr;
}

absl::Status Target::FindLedger() {
  if (memory == nullptr) return absl::OkStatus();
  const std::string path = fmt::format("/memfd:{}", ledger::kChunkName);
  absl::Status status;
  for (const Mapping& mapping : mappings()) {
    if (!mapping.path.starts_with(path) || mapping.offset != 0) continue;
    absl::StatusOr<Ledger> opened = Ledger::Open(memory, mapping.start);
    if (absl::IsUnimplemented(opened.status())) return opened.status();
    status.Update(opened.status());
    // A monitor maps other processes' ledgers, and a raw clone leaves the parent's in place.
    if (opened.ok() && opened->header().base == Raw(mapping.start) &&
        (opened->header().pid == inner_pid || !is_live)) {
      ledger = *std::move(opened);
      return absl::OkStatus();
    }
  }
  return status;
}

void Target::ReadLedgerThreads() {
  if (!ledger) return;
  absl::flat_hash_map<pid_t, size_t> position;
  for (size_t i = 0; i < threads.size(); ++i) position[threads[i].inner_tid] = i;
  // Newest first, in case a tid has been reused.
  std::vector<LedgerThread> slots = ledger->Threads();
  for (; !slots.empty(); slots.pop_back()) {
    LedgerThread& slot = slots.back();
    const bool is_lost = slot.state == ledger::SlotState::kLostInFork;
    const auto found = is_lost ? position.end() : position.find(slot.name.tid);
    if (found != position.end()) {
      ThreadState& thread = threads[found->second];
      if (thread.name.empty()) thread.name = TextOf(slot.name.name);
      thread.recorded = std::move(slot);
      position.erase(found);
      continue;
    }
    // One that has not begun to exit, in a live process, started after the threads were listed.
    const bool is_gone = is_lost || slot.state == ledger::SlotState::kExiting || !is_live;
    threads.push_back({.tid = slot.name.tid,
                       .inner_tid = slot.name.tid,
                       .name = TextOf(slot.name.name),
                       .state = is_gone ? RunState::kExited : RunState::kUnknown});
    threads.back().recorded = std::move(slot);
  }
}

std::vector<std::string> Target::SourcesOf(const Module& module, const Mapping* mapping) const {
  std::vector<std::string> sources;
  if (!module.path.starts_with('/')) return sources;
  if (!executable.empty() && module.Contains(entry_point)) sources.push_back(executable);
  const bool is_deleted = mapping != nullptr && mapping->path.ends_with(kDeleted);
  // Another file may have taken a deleted one's name, and only a build id would tell.
  if (!is_deleted || !module.build_id.empty()) {
    sources.push_back(root + module.path);
    if (!root.empty() && !module.build_id.empty()) sources.push_back(module.path);
  }
  if (is_live && mapping != nullptr) {
    sources.push_back(
        fmt::format("/proc/{}/map_files/{:x}-{:x}", pid, Raw(mapping->start), Raw(mapping->end)));
    if (!module.build_id.empty()) sources.push_back(fmt::format("/proc/{}/exe", pid));
  }
  if (sources.empty()) sources.emplace_back();
  return sources;
}

std::vector<Module> Target::MappedModules() {
  std::vector<Module> modules;
  if (memory == nullptr) return modules;
  const std::vector<Mapping>& all = mappings();
  for (auto mapping = all.begin(); mapping != all.end(); ++mapping) {
    const bool is_file = mapping->path.starts_with('/') && !mapping->is_shared;
    if (mapping->offset != 0 || (!is_file && mapping->path != "[vdso]")) continue;
    // A program may also map an ELF file as data, in one piece.
    const auto next = mapping + 1;
    if (!mapping->is_executable && (next == all.end() || next->path != mapping->path)) continue;
    std::string path(WithoutDeletedMark(mapping->path));
    std::optional<Module> module = ReadLoadedModule(*memory, mapping->start);
    if (!module && !is_live) {
      const bool is_program = !executable.empty() && MappingAt(entry_point) != nullptr &&
                              MappingAt(entry_point)->path == mapping->path;
      module = ReadModuleFile(is_program ? executable : root + path, mapping->start);
      if (module) module->build_id.clear();  // The file's own proves nothing.
    }
    if (!module) continue;
    module->path = std::move(path);
    module->sources = SourcesOf(*module, &*mapping);
    modules.push_back(*std::move(module));
  }
  return modules;
}

Symbolizer& Target::symbolizer(std::optional<uint32_t> site_id) {
  if (!ledger_modules_) ledger_modules_ = ledger ? ledger->Modules() : std::vector<LedgerModule>();
  const std::vector<LedgerModule>& listed = *ledger_modules_;
  // A file that was loaded after the site was saved matters only if it replaced another.
  size_t later = 0;
  for (size_t i = 0; site_id && i < listed.size() && listed[i].first_site > *site_id; ++i) {
    const auto replaced = [&](const LedgerModule& old) {
      return Overlap(old.module, listed[i].module);
    };
    if (std::ranges::any_of(std::span(listed).subspan(i + 1), replaced)) later = i + 1;
  }
  std::unique_ptr<Symbolizer>& symbolizer = symbolizers_[later];
  if (symbolizer != nullptr) return *symbolizer;
  std::vector<Module> modules = later == 0 ? MappedModules() : std::vector<Module>();
  for (const LedgerModule& each : std::span(listed).subspan(later)) {
    modules.push_back(each.module);
    modules.back().sources = SourcesOf(each.module, nullptr);
  }
  symbolizer = std::make_unique<Symbolizer>(std::move(modules), memory.get(),
                                            SymbolOptions{root, wants_runtime_lines_});
  return *symbolizer;
}

void Target::WantRuntimeLines() {
  if (!std::exchange(wants_runtime_lines_, true)) symbolizers_.clear();
}

std::vector<std::string> Target::SymbolProblems() const {
  std::vector<std::string> problems;
  for (const auto& [later, symbolizer] : symbolizers_) {
    std::ranges::move(symbolizer->Problems(), std::back_inserter(problems));
  }
  return problems;
}

}  // namespace waitgraph
