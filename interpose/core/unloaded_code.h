// Code that a dlclose has just taken away.
#pragma once

#include "interpose/abi/ledger.h"
#include "interpose/core/recording.h"

namespace waitgraph::shim {

// dlclose may leave its library loaded, or take others along, so the kernel is asked.
class UnloadedCode {
 public:
  // The module that held `pc` and is gone, or null.
  const ledger::Module* ModuleOf(ledger::Pointer pc);

 private:
  const ledger::Module* module_ = nullptr;
  bool is_gone_ = false;
};

// A lock may stay held, and the next library may get the address at which it was taken.
void SaveSitesOfUnloadedHolds(const Recording& recording);

}  // namespace waitgraph::shim
