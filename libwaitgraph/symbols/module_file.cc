#include "libwaitgraph/symbols/module_file.h"

#include <cstring>

#include "libwaitgraph/symbols/elf_image.h"
#include "libwaitgraph/util/file.h"

namespace waitgraph {
namespace {

int FindElf(Dwfl_Module* /*handle*/, void** user_data, const char* /*name*/, Dwarf_Addr /*base*/,
            char** file_name, Elf** result) {
  ModuleFile& file = *static_cast<ModuleFile*>(*user_data);
  const Module& module = file.module;
  bool saw_other_build = false;
  for (const std::string& source : module.sources) {
    UniqueFd fd = OpenRegularFile(source);
    UniqueElf elf = fd ? OpenElf(fd.get()) : nullptr;
    if (elf == nullptr) continue;
    if (!module.build_id.empty() && BuildIdOf(elf.get()) != module.build_id) {
      saw_other_build = true;
      continue;
    }
    *file_name = strdup(source.c_str());
    *result = elf.release();
    return fd.Release();
  }
  if (!module.sources.empty()) {
    file.problem = saw_other_build ? BlindSpotKind::kWrongModule : BlindSpotKind::kMissingModule;
  }
  if (file.memory != nullptr) file.rebuilt = RebuildFile(*file.memory, module.start);
  if (!file.rebuilt.empty()) *result = elf_memory(file.rebuilt.data(), file.rebuilt.size());
  return -1;
}

int FindDebugFile(Dwfl_Module* handle, void** user_data, const char* name, Dwarf_Addr base,
                  const char* file_name, const char* link, GElf_Word link_crc, char** result) {
  if (!static_cast<ModuleFile*>(*user_data)->wants_debug_file) return -1;
  return dwfl_standard_find_debuginfo(handle, user_data, name, base, file_name, link, link_crc,
                                      result);
}

}  // namespace

Dwfl_Callbacks ModuleFileCallbacks(char** debug_path) {
  return {.find_elf = FindElf,
          .find_debuginfo = FindDebugFile,
          .section_address = nullptr,
          .debuginfo_path = debug_path};
}

}  // namespace waitgraph
