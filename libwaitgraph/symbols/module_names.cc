#include "libwaitgraph/symbols/module_names.h"

#include <tuple>

#include "libwaitgraph/symbols/debug_files.h"
#include "libwaitgraph/symbols/debug_info.h"
#include "libwaitgraph/symbols/module_contents.h"

namespace waitgraph {
namespace {

struct KeptFile {
  std::shared_ptr<ModuleFiles> files;  // It has only the one.
  ModuleFile* file = nullptr;
  uint64_t last_user = 0;
};

// The time tells a file that has been written again, which must not be read through old mappings.
using KeptKey = std::tuple<std::string, std::string, std::filesystem::file_time_type, bool>;

// libdw is not safe to share between threads.
thread_local std::map<KeptKey, KeptFile> kept_files;
thread_local uint64_t symbolizer_count;

bool HasOpenedItsFile(const ModuleFile& file) {
  Dwarf_Addr bias = 0;
  return dwfl_module_getelf(file.handle, &bias) != nullptr && !file.problem && file.written &&
         file.rebuilt.empty();
}

const KeptFile* KeptFileLike(const ModuleFile& own) {
  if (DebugFiles().kept_for == 0 || !HasOpenedItsFile(own)) return nullptr;
  const KeptKey key{own.module.path, own.module.build_id, *own.written, own.wants_debug_file};
  auto entry = kept_files.find(key);
  if (entry == kept_files.end()) {
    auto files = std::make_shared<ModuleFiles>(
        std::vector{own.module}, nullptr, own.root,
        [&](std::string_view /*path*/) { return own.wants_debug_file; });
    ModuleFile* file = files->At(own.module.start);
    if (!HasOpenedItsFile(*file)) return nullptr;
    entry = kept_files.emplace(key, KeptFile{std::move(files), file}).first;
  }
  entry->second.files->SetRoot(own.root);
  entry->second.last_user = symbolizer_count;
  return &entry->second;
}

}  // namespace

void NoteNewSymbolizer() {
  ++symbolizer_count;
  std::erase_if(kept_files, [](const auto& entry) {
    return entry.second.last_user + DebugFiles().kept_for < symbolizer_count;
  });
}

ModuleNames::ModuleNames(ModuleFile& own) : file_(&own) {
  const KeptFile* kept = KeptFileLike(own);
  if (kept == nullptr) return;
  kept_ = kept->files;
  file_ = kept->file;
  shift_ = Raw(own.module.start) - Raw(file_->module.start);
}

Symbol ModuleNames::SymbolAt(Address address) {
  if (!file_->symbols) file_->symbols.emplace(file_->handle);
  return file_->symbols->At(address - shift_);
}

std::optional<Address> ModuleNames::DefinitionOf(std::string_view symbol) {
  auto known = file_->definitions.find(symbol);
  if (known == file_->definitions.end())
    known = file_->definitions.emplace(symbol, FindDefinition(file_->handle, symbol)).first;
  return known->second ? std::optional(*known->second + shift_) : std::nullopt;
}

Dwarf* ModuleNames::DebugInfo(Dwarf_Addr& bias) {
  Dwarf* dwarf = DebugInfoOf(file_->handle, &bias);
  bias += shift_;
  return dwarf;
}

SourceIndex* ModuleNames::Sources(Dwarf_Addr& bias) {
  Dwarf* dwarf = DebugInfo(bias);
  if (dwarf == nullptr) return nullptr;
  if (!file_->sources) file_->sources.emplace(dwarf);
  return &*file_->sources;
}

}  // namespace waitgraph
