#include "libwaitgraph/symbols/lone_module.h"

#include "libwaitgraph/symbols/dwfl_symbolizer.h"

namespace waitgraph {
namespace {

constexpr uint64_t kLoneSize = uint64_t{1} << 40;
constexpr Address kLoneStart{kLoneSize};

}  // namespace

LoneModule::LoneModule(Module module, std::string_view root, bool wants_debug_file) {
  module.start = kLoneStart;
  module.end = kLoneStart + kLoneSize;
  symbolizer_ = MakeDwflSymbolizer({std::move(module)}, nullptr, root,
                                   [=](std::string_view /*path*/) { return wants_debug_file; });
}

std::optional<Address> LoneModule::AddressOf(Address offset) {
  // The file's own addresses need not start at 0.
  const uint64_t distance = Raw(offset) - Raw(symbolizer_->FramesAt(kLoneStart).front().offset);
  return distance < kLoneSize ? std::optional(kLoneStart + distance) : std::nullopt;
}

std::vector<CodeRange> LoneModule::CodeOfLine(std::string_view file, int32_t line) {
  return symbolizer_->CodeOfLine(file, line, kLoneStart);
}

}  // namespace waitgraph
