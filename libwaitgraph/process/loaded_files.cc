#include "libwaitgraph/process/loaded_files.h"

#include <fmt/format.h>

#include "libwaitgraph/symbols/dwfl_symbolizer.h"
#include "libwaitgraph/symbols/elf_image.h"

namespace waitgraph {
namespace {

std::vector<std::string> SourcesOf(const Module& module, const Mapping* mapping,
                                   const ProcessView& process, const FileSearch& search) {
  std::vector<std::string> sources;
  if (!module.path.starts_with('/')) return sources;
  if (!search.executable.empty() && module.Contains(search.entry_point)) {
    sources.push_back(search.executable);
  }
  const bool is_deleted = mapping != nullptr && WithoutDeletedMark(mapping->path) != mapping->path;
  // Another file may have taken a deleted one's name, and only a build id would tell.
  if (!is_deleted || !module.build_id.empty()) {
    sources.push_back(search.root + module.path);
    if (!search.root.empty() && !module.build_id.empty()) sources.push_back(module.path);
  }
  if (process.machine() != nullptr && mapping != nullptr) {
    const pid_t pid = process.facts().pid;
    sources.push_back(
        fmt::format("/proc/{}/map_files/{:x}-{:x}", pid, Raw(mapping->start), Raw(mapping->end)));
    if (!module.build_id.empty()) sources.push_back(fmt::format("/proc/{}/exe", pid));
  }
  if (sources.empty()) sources.emplace_back();
  return sources;
}

// A core may lack the page with a file's header.
std::optional<Module> ReadUnsavedModule(const Mapping& mapping, const ProcessView& process,
                                        const FileSearch& search) {
  const Mapping* program = process.MappingAt(search.entry_point);
  const bool is_program =
      !search.executable.empty() && program != nullptr && program->path == mapping.path;
  std::optional<Module> module = ReadModuleFile(
      is_program ? search.executable : search.root + std::string(WithoutDeletedMark(mapping.path)),
      mapping.start);
  if (module) module->build_id.clear();  // The file's own proves nothing.
  return module;
}

}  // namespace

std::vector<Module> MappedModules(const ProcessView& process, const FileSearch& search) {
  std::vector<Module> modules;
  if (process.memory() == nullptr) return modules;
  const std::vector<Mapping>& all = process.mappings();
  for (auto mapping = all.begin(); mapping != all.end(); ++mapping) {
    const bool is_file = mapping->path.starts_with('/') && !mapping->is_shared;
    if (mapping->offset != 0 || (!is_file && mapping->path != "[vdso]")) continue;
    // A program may also map an ELF file as data, in one piece.
    const auto next = mapping + 1;
    if (!mapping->is_executable && (next == all.end() || next->path != mapping->path)) continue;
    std::optional<Module> module = ReadLoadedModule(*process.memory(), mapping->start);
    if (!module && process.machine() == nullptr)
      module = ReadUnsavedModule(*mapping, process, search);
    if (!module) continue;
    module->path = WithoutDeletedMark(mapping->path);
    module->sources = SourcesOf(*module, &*mapping, process, search);
    modules.push_back(*std::move(module));
  }
  return modules;
}

std::unique_ptr<Symbolizer> OpenLoadedFiles(const ProcessView& process, const FileSearch& search,
                                            SymbolRequest request) {
  std::vector<Module> modules;
  if (request.wants_mapped_files) modules = MappedModules(process, search);
  for (Module& module : request.other_files) {
    module.sources = SourcesOf(module, nullptr, process, search);
    modules.push_back(std::move(module));
  }
  return MakeDwflSymbolizer(std::move(modules), process.memory().get(), search.root,
                            request.wants_debug_file);
}

}  // namespace waitgraph
