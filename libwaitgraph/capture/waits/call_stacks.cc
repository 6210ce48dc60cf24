#include "libwaitgraph/capture/waits/call_stacks.h"

#include <algorithm>

#include "libwaitgraph/platform/call_decoding.h"

namespace waitgraph {
namespace {

// A process's memory, and the code that a core leaves out.
class MemoryWithCode final : public Memory {
 public:
  MemoryWithCode(const Memory& memory, Symbolizer& symbolizer)
      : memory_(memory), symbolizer_(symbolizer) {}

  size_t ReadSome(Address address, std::span<std::byte> into) const override {
    if (const size_t size = memory_.ReadSome(address, into); size > 0) return size;
    const std::string_view code = symbolizer_.ConstantsAt(address).substr(0, into.size());
    std::ranges::copy(std::as_bytes(std::span(code)), into.begin());
    return code.size();
  }

 private:
  const Memory& memory_;
  Symbolizer& symbolizer_;
};

// glibc's allocator keeps a block's size, with three flags, in the word before it.
size_t WordsOfObject(const Memory& memory, Address object) {
  constexpr size_t kMost = 48;
  constexpr size_t kLeastBlock = 4;
  const uint64_t words =
      memory.Read<uint64_t>(object - sizeof(Address)).value_or(0) / sizeof(Address);
  return words >= kLeastBlock && words % 2 == 0 ? std::min(kMost, words - 1) : kMost;
}

}  // namespace

RawStack& CallStacks::Unwound(const Subject& thread) {
  const auto [entry, is_new] = raw_stacks_.try_emplace(thread.actor);
  const auto index = static_cast<size_t>(&thread.thread - target_.threads.data());
  if (is_new) entry->second = reader_.Read({thread.process, StackSource::Thread{index}});
  return entry->second;
}

Frame CallStacks::SymbolAt(Address pc) {
  const Module* module = target_.symbolizer().ModuleAt(pc);
  if (module == nullptr) return {};
  return {.function = target_.symbolizer().FunctionAt(pc), .module = module->path};
}

CallStack CallStacks::Read(const RawStack& raw, bool with_inlined, bool is_whole) {
  Symbolizer& symbolizer = target_.symbolizer();
  const MemoryWithCode code(*target_.memory, symbolizer);
  CallStack stack(*target_.runtimes);
  const auto has_ended_with = [&](const Frame& frame) {
    stack.Add(frame);
    return !is_whole && stack.EndsInUsersCode();
  };
  for (size_t i = 0; i < raw.pcs.size(); ++i) {
    const Address pc = raw.pcs[i];
    const Module* module = symbolizer.ModuleAt(pc);
    // A public function that has left by a tail call shows only in the call to it.
    if (i > 0 && module != symbolizer.ModuleAt(raw.pcs[i - 1])) {
      const std::optional<Address> callee = CalleeBefore(code, pc + 1);
      const Module* library = callee ? symbolizer.ModuleAt(*callee) : nullptr;
      if (library != nullptr && library != module && has_ended_with(SymbolAt(*callee))) break;
    }
    if (with_inlined ? std::ranges::any_of(symbolizer.FramesAt(pc), has_ended_with)
                     : has_ended_with(SymbolAt(pc))) {
      break;
    }
  }
  return stack;
}

const CallStack& CallStacks::Head(const Subject& thread, bool with_inlined) {
  const RawStack& raw = Unwound(thread);
  const auto [head, is_new] = heads_.try_emplace({raw.pcs, with_inlined}, *target_.runtimes);
  if (is_new) head->second = Read(raw, with_inlined, /*is_whole=*/false);
  return head->second;
}

const CallStack* CallStacks::Whole(const Subject& thread) {
  constexpr size_t kMaxDepth = 256;
  const auto [entry, is_new] = whole_stacks_.try_emplace(thread.actor);
  std::optional<CallStack>& stack = entry->second;
  if (!is_new) return stack ? &*stack : nullptr;
  RawStack& raw = Unwound(thread);
  const auto is_whole = [&] { return !raw.pcs.empty() && !raw.is_cut_short && !raw.is_trail; };
  if (!is_whole() && target_.may_stop) {
    target_.FramesOf(thread.thread);
    if (const ThreadSample* sample = target_.StoppedSampleOf(thread.thread)) {
      Backtrace trace = target_.symbolizer().Unwind(sample->registers, *sample->stack, kMaxDepth);
      raw = {.pcs = std::move(trace.pcs),
             .is_cut_short = !trace.is_complete,
             .sps = std::move(trace.sps)};
    }
  }
  if (is_whole()) stack = Read(raw, /*with_inlined=*/true, /*is_whole=*/true);
  return stack ? &*stack : nullptr;
}

std::optional<Address> CallStacks::CodeThatBlocks(const Subject& thread) {
  for (const Address pc : Unwound(thread).pcs) {
    const Module* module = target_.symbolizer().ModuleAt(pc);
    if (module != nullptr && !target_.runtimes->IsFoundation(module->path)) return pc;
  }
  return std::nullopt;
}

bool CallStacks::HasCallTo(const Subject& thread, const std::vector<Pattern>& callees) {
  return std::ranges::any_of(Unwound(thread).pcs, [&](Address pc) {
    return std::ranges::any_of(calls_.CallsAround(pc), [&](const CallIndex::Call& call) {
      return MatchesAny(callees, call.callee);
    });
  });
}

std::vector<std::pair<Address, size_t>> CallStacks::PointersAtHand(const Subject& thread) {
  constexpr size_t kMaxStackWords = 2048;
  std::vector<std::pair<Address, size_t>> pointers;
  const std::vector<Address>& sps = Unwound(thread).sps;
  if (sps.empty() || sps.back() < sps.front()) return pointers;
  const Memory& memory = *target_.memory;
  const auto is_pointer = [&](Address word) {
    return Raw(word) % sizeof(Address) == 0 && target_.view().MappingAt(word) != nullptr;
  };
  const size_t count = (Raw(sps.back()) - Raw(sps.front())) / sizeof(Address);
  for (const Address object :
       memory.ReadArray<Address>(sps.front(), std::min(count, kMaxStackWords))) {
    if (!is_pointer(object)) continue;
    pointers.emplace_back(object, 0);
    const std::vector<Address> words =
        memory.ReadArray<Address>(object, WordsOfObject(memory, object));
    for (size_t i = 0; i < words.size(); ++i) {
      if (is_pointer(words[i])) pointers.emplace_back(words[i], i + 1);
    }
  }
  return pointers;
}

}  // namespace waitgraph
