#include "libwaitgraph/symbols/symbolizer.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "libwaitgraph/symbols/module_file.h"
#include "libwaitgraph/symbols/names.h"
#include "libwaitgraph/symbols/unwinder.h"

namespace waitgraph {

struct Symbolizer::State {
  explicit State(const SymbolOptions& options)
      : debug_path(fmt::format(":.debug:{}/usr/lib/debug:/usr/lib/debug", options.root)),
        debug_path_pointer(debug_path.data()),
        callbacks(ModuleFileCallbacks(&debug_path_pointer)),
        dwfl(dwfl_begin(&callbacks), dwfl_end) {}

  ModuleFile* FileAt(Address address) {
    const auto found = files.upper_bound(address);
    return found != files.end() && found->second.module.Contains(address) ? &found->second
                                                                          : nullptr;
  }

  std::string debug_path;
  char* debug_path_pointer;
  Dwfl_Callbacks callbacks;
  std::map<Address, ModuleFile> files;  // By their end.
  std::optional<Unwinder> unwinder;
  std::unique_ptr<Dwfl, decltype(&dwfl_end)> dwfl;
};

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

}  // namespace

Symbolizer::Symbolizer(std::vector<Module> modules, const Memory* memory,
                       const SymbolOptions& options)
    : state_(std::make_unique<State>(options)) {
  Dwfl* dwfl = state_->dwfl.get();
  dwfl_report_begin(dwfl);
  for (Module& module : modules) {
    const auto next = state_->files.upper_bound(module.start);
    const bool overlaps = next != state_->files.end() && next->second.module.start < module.end;
    if (overlaps || module.start >= module.end) continue;
    ModuleFile& file = state_->files[module.end];
    file.module = std::move(module);
    file.memory = memory;
    file.wants_debug_file = options.runtime_lines || !IsRuntimeModule(file.module.path);
    file.handle = dwfl_report_module(dwfl, file.module.path.c_str(), Raw(file.module.start),
                                     Raw(file.module.end));
    void** user_data = nullptr;
    dwfl_module_info(file.handle, &user_data, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
    if (user_data != nullptr) *user_data = &file;
  }
  dwfl_report_end(dwfl, nullptr, nullptr);
  state_->unwinder.emplace(dwfl);
}

Symbolizer::~Symbolizer() = default;

Backtrace Symbolizer::Unwind(const Registers& registers, const Memory& stack, size_t max_frames) {
  return state_->unwinder->Unwind(registers, stack, max_frames);
}

bool Symbolizer::KeepsFramePointer(Address pc) { return state_->unwinder->KeepsFramePointer(pc); }

std::optional<uint64_t> Symbolizer::FrameSizeAt(Address pc) {
  return state_->unwinder->CallerOffsetFrom(Registers::kStackPointer, pc);
}

std::pair<Address, uint64_t> Symbolizer::FunctionAround(Address pc) {
  const Symbol symbol = SymbolAt(HandleAt(pc), pc);
  return {pc - symbol.offset, symbol.size};
}

const std::vector<Frame>& Symbolizer::FramesAt(Address pc) {
  const auto [entry, is_new] = frames_.try_emplace(pc);
  std::vector<Frame>& frames = entry->second;
  if (!is_new) return frames;
  ModuleFile* file = state_->FileAt(pc);
  Dwarf_Addr bias = 0;
  if (Dwarf* dwarf = file != nullptr ? dwfl_module_getdwarf(file->handle, &bias) : nullptr) {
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
    frame.is_library = IsLibraryFrame(frame);
  }
  return frames;
}

const std::string& Symbolizer::FunctionAt(Address pc) {
  const auto [entry, is_new] = functions_.try_emplace(pc);
  if (const char* name = is_new ? SymbolAt(HandleAt(pc), pc).name : nullptr) {
    entry->second = Demangle(name);
  }
  return entry->second;
}

std::string Symbolizer::VariableAt(Address address) {
  const Symbol symbol = SymbolAt(HandleAt(address), address);
  if (symbol.name == nullptr) return "";
  std::string name = Demangle(symbol.name);
  for (const std::string_view noise : {"guard variable for ", "(anonymous namespace)::"}) {
    if (const size_t at = name.find(noise); at != std::string::npos) name.erase(at, noise.size());
  }
  return symbol.offset == 0 ? name : fmt::format("{}+{}", name, symbol.offset);
}

const Module* Symbolizer::ModuleAt(Address address) const {
  const ModuleFile* file = state_->FileAt(address);
  return file != nullptr ? &file->module : nullptr;
}

std::string_view Symbolizer::FileContentsAt(Address address) {
  Dwarf_Addr bias = 0;
  size_t size = 0;
  const char* contents = elf_rawfile(dwfl_module_getelf(HandleAt(address), &bias), &size);
  return contents != nullptr ? std::string_view(contents, size) : "";
}

std::vector<std::string> Symbolizer::Problems() const {
  std::vector<std::string> problems;
  for (const auto& [end, file] : state_->files) {
    if (!file.problem.empty()) problems.push_back(file.problem);
  }
  return problems;
}

Dwfl_Module* Symbolizer::HandleAt(Address address) const {
  const ModuleFile* file = state_->FileAt(address);
  return file != nullptr ? file->handle : nullptr;
}

}  // namespace waitgraph
