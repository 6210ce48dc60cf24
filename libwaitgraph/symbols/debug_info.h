// A module's DWARF, opened so that libdw does not end the process when it runs out of memory.
#pragma once

#include <elfutils/libdwfl.h>

namespace waitgraph {

// From now on libdw fails in `dwarf` as operator new does: by the new-handler, or std::bad_alloc.
void FailAsNewDoes(Dwarf* dwarf);

// Use in place of dwfl_module_getdwarf, and before dwfl_module_dwarf_cfi. Null also for DWARF
// that would take too long to inflate.
Dwarf* DebugInfoOf(Dwfl_Module* module, Dwarf_Addr* bias);

}  // namespace waitgraph
