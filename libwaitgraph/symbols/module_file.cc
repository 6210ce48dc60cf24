#include "libwaitgraph/symbols/module_file.h"

#include <fmt/format.h>

#include <cstdlib>
#include <cstring>
#include <utility>

#include "libwaitgraph/symbols/debug_files.h"
#include "libwaitgraph/symbols/elf_image.h"
#include "libwaitgraph/util/file.h"

namespace waitgraph {
namespace {

// For files that are found by the name in .gnu_debuglink.
std::string DebugPath(std::string_view root) {
  std::string path = ":.debug:";
  for (const std::string& directory : DebugFiles().directories) path += directory + ":";
  return fmt::format("{}{}/usr/lib/debug:/usr/lib/debug", path, root);
}

bool IsTooSlowToInflate(Elf* elf) { return InflatedSize(elf) > DebugFiles().max_inflated_size; }

// The first of `paths` that is the module's build, or -1.
int OpenOwnBuild(ModuleFile& file, const std::vector<std::string>& paths, char** file_name,
                 Elf** result) {
  for (const std::string& path : paths) {
    UniqueFd fd = OpenRegularFile(path);
    UniqueElf elf = fd ? OpenElf(fd.get()) : nullptr;
    if (elf == nullptr) {
      if (!file.problem) file.problem = BlindSpotKind::kMissingModule;
    } else if (!file.module.build_id.empty() && BuildIdOf(elf.get()) != file.module.build_id) {
      file.problem = BlindSpotKind::kWrongModule;
    } else {
      file.problem.reset();
      file.written = TimeWritten(path);
      file.has_symbol_table = HasContents(elf.get(), ".symtab");
      file.is_too_slow_to_inflate = IsTooSlowToInflate(elf.get());
      *file_name = strdup(path.c_str());
      *result = elf.release();
      return fd.Release();
    }
  }
  return -1;
}

int FindElf(Dwfl_Module* /*handle*/, void** user_data, const char* /*name*/, Dwarf_Addr /*base*/,
            char** file_name, Elf** result) {
  ModuleFile& file = *static_cast<ModuleFile*>(*user_data);
  const auto open_with = [&](const char* section) {
    const std::string path = FindByBuildId(file.module.build_id, section, file.root);
    return path.empty() ? -1 : OpenOwnBuild(file, {path}, file_name, result);
  };
  int fd = OpenOwnBuild(file, file.module.sources, file_name, result);
  if (fd < 0 && file.problem) fd = open_with(".eh_frame");
  if (fd >= 0) return fd;
  if (file.memory != nullptr) file.rebuilt = RebuildFile(*file.memory, file.module.start);
  // A debug file alone has names, but no unwind tables.
  if (file.rebuilt.empty()) return file.wants_debug_file ? open_with(".debug_info") : -1;
  *result = elf_memory(file.rebuilt.data(), file.rebuilt.size());
  return -1;
}

int FindDebugFile(Dwfl_Module* handle, void** user_data, const char* name, Dwarf_Addr base,
                  const char* file_name, const char* link, GElf_Word link_crc, char** result) {
  ModuleFile& file = *static_cast<ModuleFile*>(*user_data);
  if (!file.wants_debug_file) return -1;
  const auto search_as_usual = [&] {
    return dwfl_standard_find_debuginfo(handle, user_data, name, base, file_name, link, link_crc,
                                        result);
  };
  // Once it has the debug file, libdwfl asks for the one that dwz has made it share with others.
  Dwarf_Addr debug_bias = 0;
  dwfl_module_info(handle, nullptr, nullptr, nullptr, &debug_bias, nullptr, nullptr, nullptr);
  if (debug_bias != ~Dwarf_Addr{0}) return search_as_usual();

  const std::string path = FindByBuildId(file.module.build_id, ".debug_info", file.root);
  if (!path.empty()) *result = strdup(path.c_str());
  UniqueFd fd = path.empty() ? UniqueFd(search_as_usual()) : OpenRegularFile(path);
  const UniqueElf elf = fd ? OpenElf(fd.get()) : nullptr;
  if (elf != nullptr) {
    file.problem.reset();
    if (!file.written) file.written = TimeWritten(path);
    file.is_too_slow_to_inflate = IsTooSlowToInflate(elf.get());
    // With symbols at hand, it can only be the DWARF that is wanted.
    if (file.is_too_slow_to_inflate && file.has_symbol_table) {
      std::free(std::exchange(*result, nullptr));
      return -1;
    }
  }
  return fd.Release();
}

}  // namespace

std::optional<std::filesystem::file_time_type> TimeWritten(const std::string& path) {
  std::error_code error;
  const std::filesystem::file_time_type time = std::filesystem::last_write_time(path, error);
  return error ? std::nullopt : std::optional(time);
}

ModuleFiles::ModuleFiles(std::vector<Module> modules, const Memory* memory, std::string_view root,
                         const DebugFileFilter& wants_debug_file)
    : callbacks_{.find_elf = FindElf,
                 .find_debuginfo = FindDebugFile,
                 .section_address = nullptr,
                 .debuginfo_path = &debug_path_pointer_},
      dwfl_(dwfl_begin(&callbacks_), dwfl_end) {
  dwfl_report_begin(dwfl());
  for (Module& module : modules) {
    const auto next = files_.upper_bound(module.start);
    const bool overlaps = next != files_.end() && next->second.module.start < module.end;
    if (overlaps || module.start >= module.end) continue;
    ModuleFile& file = files_[module.end];
    file.module = std::move(module);
    file.memory = memory;
    file.wants_debug_file = wants_debug_file(file.module.path);
    file.handle = dwfl_report_module(dwfl(), file.module.path.c_str(), Raw(file.module.start),
                                     Raw(file.module.end));
    void** user_data = nullptr;
    dwfl_module_info(file.handle, &user_data, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
    if (user_data != nullptr) *user_data = &file;
  }
  dwfl_report_end(dwfl(), nullptr, nullptr);
  SetRoot(root);
}

ModuleFile* ModuleFiles::At(Address address) {
  const auto found = files_.upper_bound(address);
  return found != files_.end() && found->second.module.Contains(address) ? &found->second : nullptr;
}

void ModuleFiles::SetRoot(std::string_view root) {
  debug_path_ = DebugPath(root);
  debug_path_pointer_ = debug_path_.data();
  for (auto& [end, file] : files_) file.root = root;
}

}  // namespace waitgraph
