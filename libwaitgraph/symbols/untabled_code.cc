#include "libwaitgraph/symbols/untabled_code.h"

#include "libwaitgraph/platform/call_decoding.h"
#include "libwaitgraph/symbols/frame_pointer.h"

namespace waitgraph {

std::optional<Backtrace> UnwindUntabled(Symbolizer& symbolizer, const Registers& registers,
                                        const Memory& stack, const Memory& code,
                                        size_t max_frames) {
  constexpr size_t kWordsOfLibcFrames = 96;
  constexpr size_t kFramesThatProveAWalk = 256;
  const Module* home = symbolizer.ModuleAt(registers.pc);
  if (home == nullptr || !symbolizer.conventions().is_x86()) return std::nullopt;
  const std::vector<Address> words = stack.ReadArray<Address>(registers.sp(), kWordsOfLibcFrames);
  // A function with tables may have come here by a tail call, but that is the weaker evidence.
  for (const bool wants_direct_call : {true, false}) {
    for (size_t i = 0; i < words.size(); ++i) {
      if (!symbolizer.HasUnwindTables(words[i] - 1)) continue;
      const std::optional<Address> callee = CalleeBefore(code, words[i]);
      if (!callee ||
          wants_direct_call != (home->Contains(*callee) && !symbolizer.HasUnwindTables(*callee))) {
        continue;
      }
      const Address slot = registers.sp() + i * sizeof(Address);
      Registers caller = Registers::At(words[i] - 1, slot + sizeof(Address));
      Backtrace trace = UnwindSleeper(symbolizer, caller, stack, code, kFramesThatProveAWalk);
      if (!trace.is_complete) continue;
      trace.pcs.insert(trace.pcs.begin(), {registers.pc, *callee});
      trace.sps.insert(trace.sps.begin(), {registers.sp(), slot});
      for (size_t& frame : trace.interrupted) frame += 2;
      if (trace.pcs.size() > max_frames) {
        trace.pcs.resize(max_frames);
        trace.sps.resize(max_frames);
        std::erase_if(trace.interrupted, [&](size_t frame) { return frame >= max_frames; });
        trace.is_complete = false;
      }
      return trace;
    }
  }
  return std::nullopt;
}

}  // namespace waitgraph
