#include "libwaitgraph/symbols/dwfl_symbolizer.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <unordered_map>

#include "libwaitgraph/symbols/debug_info.h"
#include "libwaitgraph/symbols/module_file.h"
#include "libwaitgraph/symbols/names.h"
#include "libwaitgraph/symbols/unwinder.h"

namespace waitgraph {
namespace {

struct Symbol {
  const char* name = nullptr;
  uint64_t offset = 0;
  uint64_t size = 0;
};

// libdwfl also offers the nearest symbol that has no size, which is a guess.
Symbol SymbolAt(Dwfl_Module* module, Address address) {
  GElf_Off offset = 0;
  GElf_Sym symbol{};
  const char* name = module != nullptr ? dwfl_module_addrinfo(module, Raw(address), &offset,
                                                              &symbol, nullptr, nullptr, nullptr)
                                       : nullptr;
  return name != nullptr && offset < symbol.st_size ? Symbol{name, offset, symbol.st_size}
                                                    : Symbol{};
}

class DwflSymbolizer final : public Symbolizer {
 public:
  DwflSymbolizer(std::vector<Module> modules, const Memory* memory, std::string_view root,
                 const DebugFileFilter& wants_debug_file)
      : debug_path_(fmt::format(":.debug:{}/usr/lib/debug:/usr/lib/debug", root)),
        debug_path_pointer_(debug_path_.data()),
        callbacks_(ModuleFileCallbacks(&debug_path_pointer_)),
        dwfl_(dwfl_begin(&callbacks_), dwfl_end) {
    Dwfl* dwfl = dwfl_.get();
    dwfl_report_begin(dwfl);
    for (Module& module : modules) {
      const auto next = files_.upper_bound(module.start);
      const bool overlaps = next != files_.end() && next->second.module.start < module.end;
      if (overlaps || module.start >= module.end) continue;
      ModuleFile& file = files_[module.end];
      file.module = std::move(module);
      file.memory = memory;
      file.wants_debug_file = wants_debug_file(file.module.path);
      file.handle = dwfl_report_module(dwfl, file.module.path.c_str(), Raw(file.module.start),
                                       Raw(file.module.end));
      void** user_data = nullptr;
      dwfl_module_info(file.handle, &user_data, nullptr, nullptr, nullptr, nullptr, nullptr,
                       nullptr);
      if (user_data != nullptr) *user_data = &file;
    }
    dwfl_report_end(dwfl, nullptr, nullptr);
    unwinder_.emplace(dwfl);
  }

  Backtrace Unwind(const Registers& registers, const Memory& stack, size_t max_frames) override {
    return unwinder_->Unwind(registers, stack, max_frames);
  }

  bool KeepsFramePointer(Address pc) override { return unwinder_->KeepsFramePointer(pc); }

  std::optional<uint64_t> FrameSizeAt(Address pc) override {
    return unwinder_->CallerOffsetFrom(Architecture::kStackPointer, pc);
  }

  std::pair<Address, uint64_t> FunctionAround(Address pc) override {
    const Symbol symbol = SymbolAt(HandleAt(pc), pc);
    return {pc - symbol.offset, symbol.size};
  }

  const std::vector<Frame>& FramesAt(Address pc) override {
    const auto [entry, is_new] = frames_.try_emplace(pc);
    std::vector<Frame>& frames = entry->second;
    if (!is_new) return frames;
    ModuleFile* file = FileAt(pc);
    Dwarf_Addr bias = 0;
    if (Dwarf* dwarf = file != nullptr ? DebugInfoOf(file->handle, &bias) : nullptr) {
      if (!file->sources) file->sources.emplace(dwarf);
      frames = file->sources->FramesAt(Raw(pc) - bias);
    }
    if (frames.empty()) frames.emplace_back();
    // The symbol has the parameters where DWARF has no linkage name, but a lambda's is unreadable.
    std::string& outermost = frames.back().function;
    if (outermost.empty() || outermost.find_first_of("({") == std::string::npos) {
      const std::string& symbol = FunctionAt(pc);
      if (outermost.empty() || (!symbol.empty() && !IsRustSymbol(symbol))) outermost = symbol;
    }
    if (file != nullptr && dwfl_module_getelf(file->handle, &bias) == nullptr) {
      bias = Raw(file->module.start);
    }
    for (Frame& frame : frames) {
      frame.module = file != nullptr ? file->module.path : "";
      frame.offset = pc - bias;
    }
    return frames;
  }

  const std::string& FunctionAt(Address pc) override {
    const auto [entry, is_new] = functions_.try_emplace(pc);
    if (const char* name = is_new ? SymbolAt(HandleAt(pc), pc).name : nullptr) {
      entry->second = Demangle(name);
    }
    return entry->second;
  }

  std::string VariableAt(Address address) override {
    const Symbol symbol = SymbolAt(HandleAt(address), address);
    if (symbol.name == nullptr) return "";
    std::string name = Demangle(symbol.name);
    for (const std::string_view noise : {"guard variable for ", "(anonymous namespace)::"}) {
      if (const size_t at = name.find(noise); at != std::string::npos) name.erase(at, noise.size());
    }
    return symbol.offset == 0 ? name : fmt::format("{}+{}", name, symbol.offset);
  }

  const Module* ModuleAt(Address address) override {
    const ModuleFile* file = FileAt(address);
    return file != nullptr ? &file->module : nullptr;
  }

  std::string_view TextAfter(std::string_view marker, Address address) override {
    Dwfl_Module* handle = HandleAt(address);
    const auto [entry, is_new] = texts_.try_emplace({handle, std::string(marker)});
    if (!is_new) return entry->second;
    Dwarf_Addr bias = 0;
    size_t size = 0;
    const char* bytes = elf_rawfile(dwfl_module_getelf(handle, &bias), &size);
    const std::string_view contents = bytes != nullptr ? std::string_view(bytes, size) : "";
    const size_t at = contents.find(marker);
    if (at != std::string_view::npos) entry->second = contents.substr(at + marker.size());
    return entry->second;
  }

  std::vector<BlindSpot> Problems() const override {
    std::vector<BlindSpot> problems;
    for (const auto& [end, file] : files_) {
      if (file.problem) problems.push_back({.kind = *file.problem, .path = file.module.path});
    }
    return problems;
  }

 private:
  ModuleFile* FileAt(Address address) {
    const auto found = files_.upper_bound(address);
    return found != files_.end() && found->second.module.Contains(address) ? &found->second
                                                                           : nullptr;
  }

  Dwfl_Module* HandleAt(Address address) {
    const ModuleFile* file = FileAt(address);
    return file != nullptr ? file->handle : nullptr;
  }

  std::string debug_path_;
  char* debug_path_pointer_;
  Dwfl_Callbacks callbacks_;
  std::map<Address, ModuleFile> files_;  // By their end.
  std::optional<Unwinder> unwinder_;
  std::unique_ptr<Dwfl, decltype(&dwfl_end)> dwfl_;
  std::unordered_map<Address, std::vector<Frame>> frames_;
  std::unordered_map<Address, std::string> functions_;
  std::map<std::pair<Dwfl_Module*, std::string>, std::string_view> texts_;
};

}  // namespace

std::unique_ptr<Symbolizer> MakeDwflSymbolizer(std::vector<Module> modules, const Memory* memory,
                                               std::string_view root,
                                               const DebugFileFilter& wants_debug_file) {
  return std::make_unique<DwflSymbolizer>(std::move(modules), memory, root, wants_debug_file);
}

}  // namespace waitgraph
