#include "libwaitgraph/capture/stacks/stack_reader.h"

#include <algorithm>

#include "libwaitgraph/capture/stacks/coroutines.h"
#include "libwaitgraph/model/sites.h"
#include "libwaitgraph/symbols/frame_pointer.h"

namespace waitgraph {
namespace {

constexpr size_t kMaxFrames = 256;

RawStack FromBacktrace(Symbolizer& symbolizer, Backtrace trace) {
  return {.symbolizer = &symbolizer,
          .pcs = std::move(trace.pcs),
          .is_cut_short = !trace.is_complete,
          .sps = std::move(trace.sps),
          .interrupted = std::move(trace.interrupted)};
}

RawStack Unwind(Symbolizer& symbolizer, const Registers& registers, const Memory& stack) {
  return FromBacktrace(symbolizer, symbolizer.Unwind(registers, stack, kMaxFrames));
}

RawStack UnwindThread(Target& target, Registers registers, const Memory& stack) {
  Symbolizer& symbolizer = target.symbolizer();
  return FromBacktrace(symbolizer,
                       UnwindSleeper(symbolizer, registers, stack, *target.memory, kMaxFrames));
}

// `slice` is the stack from the site's stack pointer.
RawStack UnwindSlice(Symbolizer& symbolizer, const ledger::Site& site,
                     std::vector<std::byte> slice) {
  return Unwind(symbolizer, RegistersAt(site), CopiedMemory(Address{site.sp()}, std::move(slice)));
}

RawStack FromTrail(Symbolizer& symbolizer, const ledger::Site& site) {
  RawStack raw{
      .symbolizer = &symbolizer, .pcs = {Address{site.pc - 1}}, .sps = {Address{site.sp()}}};
  if (site.trail_kind() == ledger::Trail::kStackWords) {
    const auto words = std::as_bytes(std::span(site.trail));
    raw = UnwindSlice(symbolizer, site, {words.begin(), words.end()});
  } else if (site.trail_kind() == ledger::Trail::kReturnAddresses) {
    // A word is a return address only if the function before it really keeps a frame pointer.
    for (const uint64_t word : site.trail) {
      if (word == 0 || !symbolizer.KeepsFramePointer(raw.pcs.back())) break;
      raw.pcs.push_back(Address{(word & kAddressBits) - 1});
    }
  }
  raw.is_cut_short = false;
  raw.is_trail = true;
  return raw;
}

// A task's handle is usually a local of its outermost coroutine.
void ReplaceResumerByAwaiters(RawStack& raw, const Memory& memory, Address task) {
  const auto coroutine = std::ranges::find_if(
      raw.pcs, [&](Address pc) { return raw.symbolizer->FramesAt(pc).back().is_coroutine; });
  if (coroutine == raw.pcs.end()) return;
  const std::vector<Address> awaiters = FindAwaiters(*raw.symbolizer, memory, *coroutine, task);
  if (awaiters.empty()) return;
  raw.pcs.erase(coroutine + 1, raw.pcs.end());
  raw.pcs.insert(raw.pcs.end(), awaiters.begin(), awaiters.end());
  raw.sps.clear();
  raw.interrupted.clear();
  raw.is_cut_short = raw.is_first_seen = raw.is_from_other_thread = false;
}

// The address inside the one direct call from the function around `caller` to `callee`.
std::optional<Address> SoleCall(Symbolizer& symbolizer, const Memory& memory, Address caller,
                                Address callee) {
  const auto [start, size] = symbolizer.FunctionAround(caller);
  const std::vector<uint8_t> code =
      memory.ReadArray<uint8_t>(start, std::min<uint64_t>(size, 1 << 20));
  const std::vector<Address> calls = symbolizer.conventions().is_x86()
                                         ? X86::FindCalls(code, start, callee)
                                         : std::vector<Address>();
  return calls.size() == 1 ? std::optional(calls.front()) : std::nullopt;
}

}  // namespace

Stack Symbolize(const RawStack& raw, const Runtimes& runtimes) {
  Stack stack{.is_cut_short = raw.is_cut_short,
              .is_first_seen = raw.is_first_seen,
              .is_read_later = raw.is_read_later,
              .is_from_other_thread = raw.is_from_other_thread};
  for (size_t i = 0; i < raw.pcs.size(); ++i) {
    const std::vector<Frame>& frames = raw.symbolizer->FramesAt(raw.pcs[i]);
    const auto first = stack.frames.insert(stack.frames.end(), frames.begin(), frames.end());
    first->is_interrupted = std::ranges::count(raw.interrupted, i) > 0;
  }
  for (Frame& frame : stack.frames) frame.is_library = runtimes.IsLibraryFrame(frame);
  SpliceInterpreted(raw.interpreted, raw.pcs, raw.symbolizer, stack.frames);
  if (raw.is_trail) stack.is_cut_short = SiteIndex(stack) == stack.frames.size();
  stack.test = runtimes.TestCaseAmong(stack.frames);
  for (size_t i = 0; i < raw.origin_pcs.size() && stack.test.empty(); ++i) {
    stack.test = runtimes.TestCaseAmong(raw.symbolizer->FramesAt(raw.origin_pcs[i]));
  }
  // Only start-up code lies beyond main.
  if (!stack.frames.empty() && stack.frames.back().function == "main") stack.is_cut_short = false;
  return stack;
}

RawStack StackReader::Read(const StackSource& source) {
  if (const auto* thread = std::get_if<StackSource::Thread>(&source.origin)) {
    return ThreadStack(thread->index);
  }
  if (const auto* unwound = std::get_if<StackSource::Unwound>(&source.origin)) {
    return {.symbolizer = &target_.symbolizer(), .pcs = unwound->pcs, .is_trail = true};
  }
  if (const auto* site = std::get_if<StackSource::Interpreted>(&source.origin)) {
    return {.interpreted = WithoutNativeStack(*site)};
  }
  if (const auto* held = std::get_if<StackSource::Held>(&source.origin)) return FromHold(*held);
  if (const auto* saved = std::get_if<StackSource::SavedSite>(&source.origin)) {
    return FromSavedSite(*saved);
  }
  return FromTrail(target_.symbolizer(), std::get<ledger::Site>(source.origin));
}

const RawStack& StackReader::ThreadStack(size_t index) {
  const auto [entry, is_new] = thread_stacks_.try_emplace(index);
  RawStack& raw = entry->second;
  if (!is_new) return raw;
  raw = FromThread(target_.threads[index]);
  if (Interpreter* interpreter = raw.is_trail ? nullptr : target_.interpreter()) {
    raw.interpreted =
        PlaceActivations(interpreter->StackOf(target_.threads[index].inner_tid), raw.sps);
  }
  return raw;
}

// A library function such as std::lock may have a frame too large for the trail. Its caller is then
// the holder's live frame at that depth, provided that this has exactly one call to it.
RawStack StackReader::FromHold(const StackSource::Held& held) {
  if (held.site.is_saved_instead())
    return FromSavedSite(SavedSiteFrom(static_cast<uint32_t>(held.site.pc)));
  Symbolizer& symbolizer = target_.symbolizer();
  RawStack raw = FromTrail(symbolizer, held.site);
  const std::optional<uint64_t> frame_size = symbolizer.FrameSizeAt(raw.pcs.back());
  if (target_.memory == nullptr || target_.threads[held.holder].state == RunState::kExited ||
      !frame_size || raw.sps.size() != raw.pcs.size() ||
      !Symbolize(raw, *target_.runtimes).is_cut_short) {
    return raw;
  }
  const RawStack& live = ThreadStack(held.holder);
  if (live.is_read_later) return raw;
  const auto frame = std::ranges::find(live.sps, raw.sps.back() + *frame_size);
  if (frame == live.sps.end()) return raw;
  const auto caller = live.pcs.begin() + (frame - live.sps.begin());
  const Address callee = symbolizer.FunctionAround(raw.pcs.back()).first;
  if (const std::optional<Address> call = SoleCall(symbolizer, *target_.memory, *caller, callee)) {
    raw.pcs.push_back(*call);
    raw.pcs.insert(raw.pcs.end(), caller + 1, live.pcs.end());
  }
  return raw;
}

bool StackReader::HasStayed(const ThreadState& thread) const {
  const bool was_waiting = RecordedWait(thread) != nullptr || thread.state != RunState::kRunning;
  return !target_.is_live() || (was_waiting && target_.IsStillWaiting(thread));
}

RawStack StackReader::FromThread(const ThreadState& thread) {
  Symbolizer& symbolizer = target_.symbolizer();
  const ledger::Wait* wait = RecordedWait(thread);
  if (target_.memory == nullptr && wait == nullptr) return {};
  if (target_.memory == nullptr) return FromTrail(symbolizer, wait->site);

  // The ledger has the frame pointer, so a recorded wait needs no stop.
  if (wait != nullptr && wait->is_scope == 0) {
    RawStack raw = Unwind(symbolizer, RegistersAt(wait->site), *target_.memory);
    return target_.IsStillWaiting(thread) ? raw : FromTrail(symbolizer, wait->site);
  }
  if (!thread.samples.empty()) {
    const bool holds_nothing = !thread.recorded || thread.recorded->holds.empty();
    return FromSample(thread, thread.samples.back(), /*has_stayed=*/holds_nothing);
  }
  RawStack raw;
  const auto known = target_.settled_stacks.find(thread.tid);
  if (thread.registers && thread.is_settled) {
    if (known != target_.settled_stacks.end()) return FromBacktrace(symbolizer, known->second);
    raw = UnwindThread(target_, *thread.registers, *target_.memory);
    // Once it has left, anything may have been written there, even by another thread.
    if (!HasStayed(thread)) raw = {};
    if (!raw.pcs.empty() && !raw.is_cut_short)
      target_.settled_stacks[thread.tid] = {raw.pcs, raw.sps, true, raw.interrupted};
  }
  if (raw.pcs.empty()) {
    if (const auto sample = target_.view().SampleWithoutStopping(thread))
      raw = FromSample(thread, *sample, HasStayed(thread));
  }
  if (may_stop_ && (raw.pcs.empty() || raw.is_cut_short)) {
    const bool had_stayed = HasStayed(thread);  // The stop itself wakes it.
    if (const auto sample = target_.view().SampleByStopping(thread, thread.has_woken))
      return FromSample(thread, *sample, had_stayed);
  }
  return raw.pcs.empty() && wait != nullptr ? FromTrail(symbolizer, wait->site) : raw;
}

RawStack StackReader::FromSample(const ThreadState& thread, const ThreadSample& sample,
                                 bool has_stayed) {
  RawStack raw = UnwindThread(target_, sample.registers, *sample.stack);
  // One that polls with no lock recorded is as it was, each time that it is back in its call.
  const bool is_back = thread.call && thread.registers &&
                       thread.registers->pc == sample.registers.pc &&
                       thread.registers->sp() == sample.registers.sp() &&
                       (!thread.recorded || thread.recorded->holds.empty());
  raw.is_read_later = !has_stayed && !is_back;
  return raw;
}

RawStack StackReader::FromSavedSite(const StackSource::SavedSite& saved, bool is_origin) {
  if (!saved_sites_) saved_sites_ = target_.ledger->SavedSites();
  const auto record = saved_sites_->find(saved.id);
  auto site =
      record != saved_sites_->end() ? target_.ledger->ReadSavedSite(record->second) : std::nullopt;
  if (!site) return {};
  if (const auto id = static_cast<uint32_t>(site->site.pc); site->site.is_saved_instead())
    return id < saved.id ? FromSavedSite(SavedSiteFrom(id), is_origin) : RawStack{};
  Symbolizer& symbolizer = target_.symbolizer(saved.id);
  RawStack raw = site->stack.empty() ? FromTrail(symbolizer, site->site)
                                     : UnwindSlice(symbolizer, site->site, std::move(site->stack));
  raw.is_first_seen = saved.stands_for_many;
  raw.is_from_other_thread = saved.is_from_other_thread;
  if (saved.task != Address{} && target_.memory != nullptr)
    ReplaceResumerByAwaiters(raw, *target_.memory, saved.task);
  if (site->origin != 0 && !is_origin)
    raw.origin_pcs = FromSavedSite({site->origin, false}, true).pcs;
  return raw;
}

}  // namespace waitgraph
