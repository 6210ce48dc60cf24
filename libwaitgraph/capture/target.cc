#include "libwaitgraph/capture/target.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include <algorithm>

#include "libwaitgraph/process/core_process.h"
#include "libwaitgraph/process/unread_process.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {
namespace {

bool Overlap(const Module& one, const Module& other) {
  return one.start < other.end && other.start < one.end;
}

}  // namespace

Target::Target(std::unique_ptr<ProcessView> view, const std::optional<Ledger>& known)
    : ProcessFacts(view->facts()), memory(view->memory()), view_(std::move(view)) {
  threads.reserve(view_->threads().size());
  for (const ThreadFacts& thread : view_->threads()) threads.push_back({thread});
  if (known && (memory == nullptr || known->IsMappedIn(*memory))) {
    ledger = known;
  } else {
    ledger_problem = FindLedger();
  }
  ReadLedgerThreads();
}

std::shared_ptr<Target> Target::OfCore(std::unique_ptr<CoreProcess> core) {
  core->FindInnerTids(
      [&](Address handle) { return Runtimes::Known().TidOf(*core->memory(), handle); });
  const CoreProcess& saved = *core;
  auto target = std::make_shared<Target>(std::move(core));
  target->blind_spots = saved.blind_spots();
  // Every thread was stopped at once, so one look is enough.
  for (ThreadState& thread : target->threads) thread.is_settled = thread.call.has_value();
  if (const Module* program = target->symbolizer().ModuleAt(saved.entry_point())) {
    target->name = BaseName(program->path);
  }
  return target;
}

std::shared_ptr<Target> Target::OfLedger(ProcessFacts facts, const Ledger& ledger,
                                         Machine* machine) {
  return std::make_shared<Target>(std::make_unique<UnreadProcess>(ProcessView::Basics{
                                      .facts = std::move(facts), .machine = machine}),
                                  ledger);
}

bool Target::IsStillWaiting(const ThreadState& thread) const {
  const ledger::Wait* wait = RecordedWait(thread);
  if (wait != nullptr) return ledger->WaitTokenOf(thread.recorded->slot) == wait->token;
  const auto read = read_threads_.find(thread.tid);
  const bool has_resumed = read != read_threads_.end() && read->second.resumed;
  return view_->IsStillAsleep(has_resumed ? *read->second.resumed : thread);
}

const std::optional<std::vector<pid_t>>& Target::Children() const {
  if (!children_) children_ = view_->machine()->ListChildren(pid);
  return children_;
}

Scene Target::AsScene() {
  return {*view_, *memory, *runtimes, [this]() -> Symbolizer& { return symbolizer(); }};
}

Interpreter* Target::interpreter() {
  if (!interpreter_)
    interpreter_ = memory != nullptr ? runtimes->OpenInterpreter(AsScene()) : nullptr;
  return interpreter_->get();
}

// Returns an error only for one that cannot be used.
absl::Status Target::FindLedger() {
  if (memory == nullptr) return absl::OkStatus();
  const std::string path = fmt::format("/memfd:{}", ledger::kChunkName);
  absl::Status status;
  for (const Mapping& mapping : view_->mappings()) {
    if (!mapping.path.starts_with(path) || mapping.offset != 0) continue;
    absl::StatusOr<Ledger> opened = Ledger::Open(memory, mapping.start);
    if (absl::IsUnimplemented(opened.status())) return opened.status();
    status.Update(opened.status());
    // A monitor maps other processes' ledgers, and a raw clone leaves the parent's in place.
    if (opened.ok() && opened->header().base == Raw(mapping.start) &&
        (opened->header().pid == inner_pid || !is_live())) {
      ledger = *std::move(opened);
      return absl::OkStatus();
    }
  }
  return status;
}

// Gives each thread its slot, and adds the threads that only the ledger knows.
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
    const bool is_gone = is_lost || slot.state == ledger::SlotState::kExiting || !is_live();
    const ThreadFacts facts{.tid = slot.name.tid,
                            .inner_tid = slot.name.tid,
                            .name = TextOf(slot.name.name),
                            .state = is_gone ? RunState::kExited : RunState::kUnknown};
    threads.push_back({facts, std::move(slot)});
  }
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
  std::shared_ptr<Symbolizer>& symbolizer = symbolizers_[later];
  if (symbolizer != nullptr) return *symbolizer;
  SymbolRequest request{.wants_mapped_files = later == 0,
                        .wants_debug_file = [this](std::string_view path) {
                          return wants_runtime_lines_ || !runtimes->IsFoundation(path);
                        }};
  for (const LedgerModule& each : std::span(listed).subspan(later)) {
    request.other_files.push_back(each.module);
  }
  symbolizer = view_->OpenSymbols(std::move(request));
  return *symbolizer;
}

void Target::WantRuntimeLines() {
  if (!std::exchange(wants_runtime_lines_, true)) symbolizers_.clear();
}

std::vector<BlindSpot> Target::SymbolProblems() const {
  std::vector<BlindSpot> problems;
  for (const auto& [later, symbolizer] : symbolizers_) {
    std::ranges::move(symbolizer->Problems(), std::back_inserter(problems));
  }
  return problems;
}

}  // namespace waitgraph
