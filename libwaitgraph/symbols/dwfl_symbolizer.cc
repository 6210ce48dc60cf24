#include "libwaitgraph/symbols/dwfl_symbolizer.h"

#include <absl/strings/escaping.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <unordered_map>

#include "libwaitgraph/symbols/frame_reader.h"
#include "libwaitgraph/symbols/imports.h"
#include "libwaitgraph/symbols/line_code.h"
#include "libwaitgraph/symbols/module_contents.h"
#include "libwaitgraph/symbols/module_names.h"
#include "libwaitgraph/symbols/names.h"
#include "libwaitgraph/symbols/untabled_code.h"
#include "libwaitgraph/symbols/unwinder.h"
#include "libwaitgraph/util/file.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {
namespace {

// A program that is loaded lower down may have been linked for that address, and not for 0.
constexpr uint64_t kLowestRelocated = uint64_t{1} << 32;

class DwflSymbolizer final : public Symbolizer {
 public:
  DwflSymbolizer(std::vector<Module> modules, const Memory* memory, std::string_view root,
                 const DebugFileFilter& wants_debug_file)
      : memory_(memory),
        conventions_(ConventionsOf(memory)),
        files_(std::move(modules), memory, root, wants_debug_file),
        unwinder_(files_.dwfl(), conventions_) {}

  const Conventions& conventions() const override { return conventions_; }

  bool HasUnwindTables(Address pc) override {
    return ModuleAt(pc) != nullptr && unwinder_.HasTables(pc);
  }

  Backtrace Unwind(const Registers& registers, const Memory& stack, size_t max_frames) override {
    if (memory_ != nullptr && max_frames > 1 && !HasUnwindTables(registers.pc)) {
      if (auto trace = UnwindUntabled(*this, registers, stack, *memory_, max_frames))
        return *std::move(trace);
    }
    return unwinder_.Unwind(registers, stack, max_frames);
  }

  LiveStack ReadFrames(const Registers& registers, const Memory& memory,
                       size_t max_frames) override {
    return ReadLiveStack(registers, memory, *this, unwinder_, scopes_, max_frames);
  }

  bool KeepsFramePointer(Address pc) override { return unwinder_.KeepsFramePointer(pc); }

  std::optional<uint64_t> FrameSizeAt(Address pc) override {
    return unwinder_.CallerOffsetFrom(conventions_.stack_pointer, pc);
  }

  std::pair<Address, uint64_t> FunctionAround(Address pc) override {
    const Symbol symbol = SymbolAt(pc);
    return {pc - symbol.offset, symbol.size};
  }

  std::optional<Address> StartOfFunction(Address pc) override {
    const Symbol symbol = SymbolAt(pc);
    return symbol.size > 0 ? pc - symbol.offset : StartOfUnwindEntry(HandleAt(pc), pc);
  }

  const std::vector<Frame>& FramesAt(Address pc) override {
    const auto [entry, is_new] = frames_.try_emplace(pc);
    std::vector<Frame>& frames = entry->second;
    if (!is_new) return frames;
    ModuleFile* file = files_.At(pc);
    Dwarf_Addr bias = 0;
    if (SourceIndex* sources = file != nullptr ? NamesOf(*file).Sources(bias) : nullptr)
      frames = sources->FramesAt(Raw(pc) - bias);
    if (frames.empty()) frames.emplace_back();
    // The symbol has the parameters where DWARF has no linkage name, but a lambda's is unreadable.
    const char* mangled = SymbolAt(pc).name;
    std::string& outermost = frames.back().function;
    if (mangled != nullptr &&
        (outermost.empty() ||
         (outermost.find_first_of("({") == std::string::npos && !IsRustSymbol(mangled)))) {
      outermost = FunctionAt(pc);
    }
    // As GCC and Clang name the part that runs a coroutine's body.
    frames.back().is_coroutine =
        mangled != nullptr && (Contains(mangled, ".actor") || Contains(mangled, ".resume"));
    bool is_offset_known = file != nullptr;
    if (file != nullptr && dwfl_module_getelf(file->handle, &bias) == nullptr) {
      bias = Raw(file->module.start);
      is_offset_known = bias >= kLowestRelocated;
    }
    for (Frame& frame : frames) {
      frame.module = file != nullptr ? file->module.path : "";
      frame.offset = pc - bias;
      if (is_offset_known) frame.build_id = absl::BytesToHexString(file->module.build_id);
    }
    return frames;
  }

  std::vector<CodeRange> CodeOfLine(std::string_view file, int32_t line, Address module) override {
    Dwarf_Addr bias = 0;
    Dwarf* dwarf = DebugInfoAt(module, bias);
    if (dwarf == nullptr) return {};
    const auto [entry, is_new] = code_of_files_.try_emplace({dwarf, std::string(file)});
    if (is_new) entry->second = ReadCodeOfFile(dwarf, file);
    return entry->second[line];
  }

  const std::string& FunctionAt(Address pc) override {
    const auto [entry, is_new] = functions_.try_emplace(pc);
    if (const char* name = is_new ? SymbolAt(pc).name : nullptr) {
      entry->second = Demangle(name);
    }
    return entry->second;
  }

  std::string VariableAt(Address address) override {
    const Symbol symbol = SymbolAt(address);
    if (symbol.name == nullptr) return "";
    std::string name = Demangle(symbol.name);
    for (const std::string_view noise : {"guard variable for ", "(anonymous namespace)::"}) {
      if (const size_t at = name.find(noise); at != std::string::npos) name.erase(at, noise.size());
    }
    return symbol.offset == 0 ? name : fmt::format("{}+{}", name, symbol.offset);
  }

  std::span<const GlobalVariable> GlobalsBeside(Address pc) override {
    const std::optional<dwarf::FunctionEntry> function = FunctionEntryAt(pc);
    if (!function) return {};
    const auto [known, is_new] = globals_.try_emplace({function->entry.cu, function->bias});
    std::vector<GlobalVariable>& globals = known->second;
    if (!is_new) return globals;
    for (const auto& [entry, address] : types_.units().GlobalsBeside(function->entry)) {
      const Type* type = types_.TypeOf(entry);
      if (type == nullptr) continue;
      globals.push_back({dwarf::OwnName(entry), type});
      if (address) globals.back().address = Address{*address + function->bias};
    }
    return globals;
  }

  const Type* TypeOfGlobal(Address address) override {
    const Symbol symbol = SymbolAt(address);
    Dwarf_Addr bias = 0;
    Dwarf* dwarf = symbol.name != nullptr ? DebugInfoAt(address, bias) : nullptr;
    if (dwarf == nullptr) return nullptr;
    const auto entry = types_.units().FindGlobal(dwarf, Raw(address) - bias, symbol.name);
    const Type* type = entry ? types_.TypeOf(*entry) : nullptr;
    return type != nullptr && type->size() <= symbol.size ? type : nullptr;
  }

  std::string ReadSource(const std::string& path, Address address) override {
    constexpr size_t kMaxSourceSize = size_t{16} << 20;
    const ModuleFile* file = files_.At(address);
    const auto written = TimeWritten(path);
    const bool is_as_built =
        file != nullptr && written && file->written && *written <= *file->written;
    return is_as_built && OpenRegularFile(path) ? ReadFile(path, kMaxSourceSize).value_or("") : "";
  }

  std::string ImportAt(Address slot) override {
    Dwfl_Module* handle = HandleAt(slot);
    Dwarf_Addr bias = 0;
    Elf* elf = dwfl_module_getelf(handle, &bias);
    const auto [entry, is_new] = imports_.try_emplace(handle);
    if (is_new) entry->second = ReadImports(elf);
    const auto found = entry->second.find(Raw(slot) - bias);
    return found != entry->second.end() ? Demangle(found->second) : "";
  }

  const Module* ModuleAt(Address address) override {
    const ModuleFile* file = files_.At(address);
    return file != nullptr ? &file->module : nullptr;
  }

  std::optional<Address> AddressOf(std::string_view symbol, Address module) override {
    ModuleFile* file = files_.At(module);
    return file != nullptr ? NamesOf(*file).DefinitionOf(symbol) : std::nullopt;
  }

  bool HasSection(std::string_view name, Address module) override {
    return HasSectionNamed(HandleAt(module), name);
  }

  std::string_view ConstantsAt(Address address) override {
    return ReadOnlyBytesAt(HandleAt(address), address);
  }

  std::vector<BlindSpot> Problems() const override {
    std::vector<BlindSpot> problems;
    for (const auto& [end, own] : files_.by_end()) {
      const auto names = names_.find(&own);
      const ModuleFile& file = names != names_.end() ? names->second.file() : own;
      if (!file.problem && !file.is_too_slow_to_inflate) continue;
      problems.push_back({.kind = file.problem.value_or(BlindSpotKind::kHugeDebugInfo),
                          .path = file.module.path,
                          .detail = absl::BytesToHexString(file.module.build_id)});
    }
    return problems;
  }

 private:
  ModuleNames& NamesOf(ModuleFile& file) { return names_.try_emplace(&file, file).first->second; }

  Dwarf* DebugInfoAt(Address address, Dwarf_Addr& bias) {
    ModuleFile* file = files_.At(address);
    return file != nullptr ? NamesOf(*file).DebugInfo(bias) : nullptr;
  }

  std::optional<dwarf::FunctionEntry> FunctionEntryAt(Address pc) {
    ModuleFile* file = files_.At(pc);
    Dwarf_Addr bias = 0;
    SourceIndex* sources = file != nullptr ? NamesOf(*file).Sources(bias) : nullptr;
    const std::optional<Dwarf_Die> entry =
        sources != nullptr ? sources->FunctionAt(Raw(pc) - bias) : std::nullopt;
    return entry ? std::optional(dwarf::FunctionEntry{*entry, bias}) : std::nullopt;
  }

  Symbol SymbolAt(Address address) {
    ModuleFile* file = files_.At(address);
    return file != nullptr ? NamesOf(*file).SymbolAt(address) : Symbol{};
  }

  Dwfl_Module* HandleAt(Address address) {
    const ModuleFile* file = files_.At(address);
    return file != nullptr ? file->handle : nullptr;
  }

  const Memory* memory_;
  const Conventions& conventions_;
  ModuleFiles files_;
  Unwinder unwinder_;
  std::map<const ModuleFile*, ModuleNames> names_;
  DwarfTypes types_;
  dwarf::ScopeIndex scopes_{*this, types_, [this](Address pc) { return FunctionEntryAt(pc); }};
  std::unordered_map<Address, std::vector<Frame>> frames_;
  std::map<std::pair<Dwarf*, std::string>, CodeByLine> code_of_files_;
  std::map<std::pair<Dwarf_CU*, Dwarf_Addr>, std::vector<GlobalVariable>> globals_;
  std::map<Dwfl_Module*, Imports> imports_;
  std::unordered_map<Address, std::string> functions_;
};

}  // namespace

std::unique_ptr<Symbolizer> MakeDwflSymbolizer(std::vector<Module> modules, const Memory* memory,
                                               std::string_view root,
                                               const DebugFileFilter& wants_debug_file) {
  NoteNewSymbolizer();
  return std::make_unique<DwflSymbolizer>(std::move(modules), memory, root, wants_debug_file);
}

}  // namespace waitgraph
