#include "libwaitgraph/symbols/untabled_code.h"

#include "libwaitgraph/platform/call_decoding.h"
#include "libwaitgraph/symbols/frame_pointer.h"

namespace waitgraph {
namespace {

// A core has none of the code that its files have.
class MemoryWithCode final : public Memory {
 public:
  MemoryWithCode(const Memory& memory, Symbolizer& files) : memory_(memory), files_(files) {}

  size_t ReadSome(Address address, std::span<std::byte> into) const override {
    if (const size_t size = memory_.ReadSome(address, into); size > 0) return size;
    return files_.ConstantsAt(address).copy(reinterpret_cast<char*>(into.data()), into.size());
  }
  std::optional<uint16_t> ElfMachine() const override { return memory_.ElfMachine(); }

 private:
  const Memory& memory_;
  Symbolizer& files_;
};

// Once back in the libc, libdw goes on by whatever the frame pointer's register holds.
void EndAtReturnTo(const Module& libc, Symbolizer& symbolizer, Backtrace& trace) {
  for (size_t i = 1; i < trace.pcs.size() && !trace.is_complete; ++i) {
    if (!libc.Contains(trace.pcs[i]) || symbolizer.HasUnwindTables(trace.pcs[i])) continue;
    trace.is_complete = symbolizer.FunctionAt(trace.pcs[i - 1]) == "main";
    if (!trace.is_complete) return;
    trace.pcs.resize(i + 1);
    trace.sps.resize(i + 1);
    std::erase_if(trace.interrupted, [&](size_t frame) { return frame > i; });
  }
}

}  // namespace

std::optional<Backtrace> UnwindUntabled(Symbolizer& symbolizer, const Registers& registers,
                                        const Memory& stack, const Memory& memory,
                                        size_t max_frames) {
  constexpr size_t kWordsOfLibcFrames = 96;
  constexpr size_t kFramesThatProveAWalk = 256;
  const Module* home = symbolizer.ModuleAt(registers.pc);
  if (home == nullptr || !symbolizer.conventions().is_x86()) return std::nullopt;
  const MemoryWithCode code(memory, symbolizer);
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
      EndAtReturnTo(*home, symbolizer, trace);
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
