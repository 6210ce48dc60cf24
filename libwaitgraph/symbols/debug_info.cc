#include "libwaitgraph/symbols/debug_info.h"

#include <new>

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
  Dwarf* dwarf = dwfl_module_getdwarf(module, bias);
  FailAsNewDoes(dwarf);
  FailAsNewDoes(dwarf_getalt(dwarf));
  return dwarf;
}

}  // namespace waitgraph
