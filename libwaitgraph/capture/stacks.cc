#include "libwaitgraph/capture/stacks.h"

#include "libwaitgraph/capture/procfs.h"
#include "libwaitgraph/capture/thread_sample.h"
#include "libwaitgraph/model/describe.h"

namespace waitgraph {
namespace {

constexpr size_t kMaxFrames = 256;

Registers RegistersAt(const ledger::Site& site) {
  Registers registers{.pc = Address{site.pc - 1}};  // Inside the call, not after it.
  registers.general[Registers::kStackPointer] = site.sp();
  registers.general[Registers::kFramePointer] = site.fp;
  return registers;
}

RawStack Unwind(Symbolizer& symbolizer, const Registers& registers, const Memory& stack) {
  Backtrace trace = symbolizer.Unwind(registers, stack, kMaxFrames);
  return {&symbolizer, std::move(trace.pcs), !trace.is_complete};
}

RawStack Unwind(Symbolizer& symbolizer, ThreadSample sample) {
  return Unwind(symbolizer, sample.registers,
                CopiedMemory(sample.registers.sp(), std::move(sample.stack)));
}

RawStack FromTrail(Symbolizer& symbolizer, const ledger::Site& site) {
  RawStack raw{&symbolizer, {Address{site.pc - 1}}};
  if (site.trail_kind() == ledger::Trail::kStackWords) {
    const auto words = std::as_bytes(std::span(site.trail));
    raw = Unwind(symbolizer, {RegistersAt(site), {words.begin(), words.end()}});
  } else if (site.trail_kind() == ledger::Trail::kReturnAddresses) {
    // A step is a return address only if the function before it really keeps a frame pointer.
    for (const uint64_t step : site.trail) {
      if (step == 0 || !symbolizer.KeepsFramePointer(raw.pcs.back())) break;
      raw.pcs.push_back(Address{step - 1});
    }
  }
  raw.is_cut_short = false;
  raw.is_trail = true;
  return raw;
}

}  // namespace

Stack Symbolize(const RawStack& raw) {
  Stack stack{.is_cut_short = raw.is_cut_short, .is_first_seen = raw.is_first_seen};
  for (const Address pc : raw.pcs) {
    const std::vector<Frame>& frames = raw.symbolizer->FramesAt(pc);
    stack.frames.insert(stack.frames.end(), frames.begin(), frames.end());
  }
  if (raw.is_trail) stack.is_cut_short = SiteIndex(stack) == stack.frames.size();
  // Only start-up code lies beyond main.
  if (!stack.frames.empty() && stack.frames.back().function == "main") stack.is_cut_short = false;
  return stack;
}

RawStack StackReader::Read(const StackSource& source) {
  if (const auto* thread = std::get_if<StackSource::Thread>(&source.origin)) {
    return FromThread(target_.threads[thread->index]);
  }
  if (const auto* saved = std::get_if<StackSource::SavedSite>(&source.origin)) {
    return FromSavedSite(*saved);
  }
  return FromTrail(target_.symbolizer(), std::get<ledger::Site>(source.origin));
}

RawStack StackReader::FromThread(const ThreadState& thread) {
  Symbolizer& symbolizer = target_.symbolizer();
  const ledger::Wait* wait = RecordedWait(thread);
  if (target_.memory == nullptr)
    return wait != nullptr ? FromTrail(symbolizer, wait->site) : RawStack{};

  // The ledger has the frame pointer, so a recorded wait needs no stop.
  if (wait != nullptr && wait->is_scope == 0) {
    RawStack raw = Unwind(symbolizer, RegistersAt(wait->site), *target_.memory);
    const bool is_valid = !target_.is_live || IsStillWaiting(target_, thread);
    return is_valid ? raw : FromTrail(symbolizer, wait->site);
  }
  RawStack raw;
  if (thread.registers && (thread.is_settled || !target_.is_live)) {
    raw = Unwind(symbolizer, *thread.registers, *target_.memory);
  } else if (!target_.is_live) {
    return raw;
  } else if (auto sample = SampleSleepingThread(target_, thread.tid)) {
    raw = Unwind(symbolizer, *std::move(sample));
  }
  if (target_.is_live && may_stop_ && (raw.pcs.empty() || raw.is_cut_short)) {
    if (auto sample = SampleByStopping(target_, thread))
      return Unwind(symbolizer, *std::move(sample));
  }
  return raw.pcs.empty() && wait != nullptr ? FromTrail(symbolizer, wait->site) : raw;
}

RawStack StackReader::FromSavedSite(const StackSource::SavedSite& saved) {
  if (!saved_sites_) saved_sites_ = target_.ledger->SavedSites();
  const auto record = saved_sites_->find(saved.id);
  auto site =
      record != saved_sites_->end() ? target_.ledger->ReadSavedSite(record->second) : std::nullopt;
  if (!site) return {};
  Symbolizer& symbolizer = target_.symbolizer(saved.id);
  RawStack raw = site->stack.empty()
                     ? FromTrail(symbolizer, site->site)
                     : Unwind(symbolizer, {RegistersAt(site->site), std::move(site->stack)});
  raw.is_first_seen = saved.stands_for_many;
  return raw;
}

}  // namespace waitgraph
