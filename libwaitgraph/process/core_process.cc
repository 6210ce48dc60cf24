#include "libwaitgraph/process/core_process.h"

#include "libwaitgraph/symbols/elf_image.h"

namespace waitgraph {

CoreProcess::CoreProcess(CoreContents core)
    : ProcessView({std::move(core.facts), std::move(core.threads), std::move(core.memory)}),
      thread_pointers_(std::move(core.thread_pointers)),
      saved_mappings_(std::move(core.mappings)),
      files_(std::move(core.files)),
      is_whole_(core.is_whole),
      blind_spots_(std::move(core.blind_spots)) {
  for (ThreadFacts& thread : basics().threads) {
    if (thread.tid == facts().pid) thread.name = facts().name;
  }
  if (!files_.executable.empty()) CheckGivenProgram();
  if (!ConventionsOf(memory().get()).is_x86()) ConfirmCalls();
}

// On aarch64 the registers do not say whether a thread is in a call. Before the kernel dumps or
// stops one that is, it sets it back to make the call again, or ends the call with EINTR.
void CoreProcess::ConfirmCalls() {
  const std::unique_ptr<Symbolizer> code =
      OpenLoadedFiles(*this, files_, {.wants_debug_file = [](std::string_view) { return false; }});
  constexpr std::string_view kCall = Aarch64::kSystemCallInstruction;
  for (ThreadFacts& thread : basics().threads) {
    if (!thread.call || !thread.registers) continue;
    const Address pc = thread.registers->pc;
    const bool has_ended = static_cast<int64_t>(thread.call->arguments[0]) == -EINTR;
    if (code->ConstantsAt(has_ended ? pc - kCall.size() : pc).starts_with(kCall)) continue;
    thread.call.reset();
    thread.state = RunState::kRunning;
  }
}

void CoreProcess::CheckGivenProgram() {
  for (const Module& program : MappedModules(*this, files_)) {
    if (!program.Contains(files_.entry_point)) continue;
    const std::optional<Module> given = ReadModuleFile(files_.executable, program.start);
    if (given && !program.build_id.empty() && given->build_id != program.build_id) {
      blind_spots_.push_back({.kind = BlindSpotKind::kWrongExecutable, .path = files_.executable});
    }
    return;
  }
}

void CoreProcess::FindInnerTids(const std::function<std::optional<pid_t>(Address)>& tid_at) {
  lists_every_inner_tid_ = is_whole_;
  for (ThreadFacts& thread : basics().threads) {
    const std::optional<pid_t> inner = tid_at(thread_pointers_[thread.tid]);
    lists_every_inner_tid_ &= inner.has_value();
    thread.inner_tid = inner.value_or(thread.tid);
    if (thread.tid == facts().pid) basics().facts.inner_pid = thread.inner_tid;
  }
}

std::optional<ThreadSample> CoreProcess::SampleWithoutStopping(const ThreadFacts& thread) const {
  if (!thread.registers) return std::nullopt;
  return ThreadSample{*thread.registers, memory()};
}

std::unique_ptr<Symbolizer> CoreProcess::OpenSymbols(SymbolRequest request) const {
  return OpenLoadedFiles(*this, files_, std::move(request));
}

}  // namespace waitgraph
