#include "libwaitgraph/symbols/debug_info.h"

#include <new>

#include "libwaitgraph/symbols/module_file.h"

namespace waitgraph {
namespace {

// libdw's type for it has the attribute in its GNU form, which is part of the type to Clang.
__attribute__((noreturn)) void OnLibdwOutOfMemory() {
  if (const std::new_handler handler = std::get_new_handler()) handler();
  throw std::bad_alloc();
}

}  // namespace

void FailAsNewDoes(Dwarf* dwarf) {
  if (dwarf != nullptr) dwarf_new_oom_handler(dwarf, OnLibdwOutOfMemory);
}

Dwarf* DebugInfoOf(Dwfl_Module* module, Dwarf_Addr* bias) {
  void** user_data = nullptr;
  dwfl_module_info(module, &user_data, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
  if (user_data != nullptr && *user_data != nullptr) {
    dwfl_module_getsymtab(module);  // Finds the files.
    if (static_cast<const ModuleFile*>(*user_data)->is_too_slow_to_inflate) return nullptr;
  }
  Dwarf* dwarf = dwfl_module_getdwarf(module, bias);
  FailAsNewDoes(dwarf);
  FailAsNewDoes(dwarf_getalt(dwarf));
  return dwarf;
}

}  // namespace waitgraph
