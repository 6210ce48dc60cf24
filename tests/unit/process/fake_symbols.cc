#include "tests/unit/process/fake_symbols.h"

#include <algorithm>

namespace waitgraph::test {
namespace {

constexpr uint64_t kFirstModule = 0x5500'0000'0000;
constexpr uint64_t kModuleSize = 0x10'0000;
constexpr uint64_t kSymbolSize = kPageSize;

}  // namespace

class FakeSymbols::Reader final : public Symbolizer {
 public:
  explicit Reader(FakeSymbols& all) : all_(all) {}

  Backtrace Unwind(const Registers& registers, const Memory& /*stack*/,
                   size_t max_frames) override {
    const auto stack = all_.stacks_.find(registers.sp());
    if (stack == all_.stacks_.end()) return {{registers.pc}, {registers.sp()}};
    std::vector<Address> pcs = stack->second;
    const bool is_complete = pcs.size() <= max_frames;
    pcs.resize(std::min(pcs.size(), max_frames));
    return {pcs, std::vector(pcs.size(), registers.sp()), is_complete};
  }

  LiveStack ReadFrames(const Registers& registers, const Memory& memory,
                       size_t max_frames) override {
    const Backtrace trace = Unwind(registers, memory, max_frames);
    LiveStack stack{.is_complete = trace.is_complete};
    for (const Address pc : trace.pcs) {
      stack.frames.push_back({.frame = FramesAt(pc).data(),
                              .pc = pc,
                              .sp = registers.sp(),
                              .has_all_registers = true});
    }
    return stack;
  }

  bool KeepsFramePointer(Address /*pc*/) override { return true; }
  std::optional<uint64_t> FrameSizeAt(Address /*pc*/) override { return std::nullopt; }

  std::pair<Address, uint64_t> FunctionAround(Address pc) override {
    return {StartOf(pc), kSymbolSize};
  }

  const std::vector<Frame>& FramesAt(Address pc) override { return SymbolAt(pc).frames; }
  const std::string& FunctionAt(Address pc) override { return FramesAt(pc).front().function; }

  std::string VariableAt(Address address) override {
    if (!SymbolAt(address).is_variable) return "";
    const uint64_t offset = Raw(address) - Raw(StartOf(address));
    return FunctionAt(address) + (offset == 0 ? "" : "+" + std::to_string(offset));
  }

  const Module* ModuleAt(Address address) override {
    for (const Module& module : all_.modules_) {
      if (module.Contains(address)) return &module;
    }
    return nullptr;
  }

  std::optional<Address> AddressOf(std::string_view symbol, Address module) override {
    for (const auto& [start, each] : all_.symbols_) {
      if (each.frames.front().function == symbol && ModuleAt(start) == ModuleAt(module))
        return start;
    }
    return std::nullopt;
  }

  bool HasSection(std::string_view /*name*/, Address /*module*/) override { return false; }

  std::string_view ConstantsAt(Address /*address*/) override { return ""; }

  std::vector<BlindSpot> Problems() const override { return {}; }

 private:
  static Address StartOf(Address inside) { return inside - Raw(inside) % kSymbolSize; }

  const Symbol& SymbolAt(Address address) const {
    const auto found = all_.symbols_.find(StartOf(address));
    return found != all_.symbols_.end() ? found->second : unknown_;
  }

  FakeSymbols& all_;
  const Symbol unknown_{{Frame{}}};
};

Address FakeSymbols::Add(const Call& named, bool is_variable) {
  const Frame frame{.function = named.function, .module = named.module};
  for (const auto& [start, symbol] : symbols_) {
    if (symbol.frames.front() == frame) return start;
  }
  auto module = std::ranges::find(modules_, named.module, &Module::path);
  if (module == modules_.end()) {
    const Address start{kFirstModule + modules_.size() * kModuleSize};
    module = modules_.insert(module, {.path = named.module, .start = start, .end = start});
  }
  const Address start = std::exchange(module->end, module->end + kSymbolSize);
  symbols_[start] = {{frame}, is_variable};
  return start;
}

Address FakeSymbols::PcIn(const Call& call) { return Add(call, false) + kSymbolSize / 2; }

Address FakeSymbols::AddVariable(const std::string& name, const std::string& module) {
  return Add({name, module}, true);
}

void FakeSymbols::SetStack(Address sp, const Calls& calls) {
  std::vector<Address>& pcs = stacks_[sp] = {};
  for (const Call& call : calls) pcs.push_back(PcIn(call));
}

std::unique_ptr<Symbolizer> FakeSymbols::Open() {
  ++times_opened_;
  return std::make_unique<Reader>(*this);
}

}  // namespace waitgraph::test
