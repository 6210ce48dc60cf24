#include "interpose/core/unloaded_code.h"

#include "interpose/core/depot.h"
#include "interpose/core/modules.h"
#include "interpose/core/slots.h"
#include "interpose/platform/sys.h"

namespace waitgraph::shim {

const ledger::Module* UnloadedCode::ModuleOf(ledger::Pointer pc) {
  if (pc == 0 || IsInMainProgramText(pc)) return nullptr;
  if (module_ == nullptr || pc < module_->start || pc >= module_->end) {
    module_ = FindModule(pc);
    unsigned char resident = 0;
    is_gone_ =
        module_ != nullptr && Sys(SYS_mincore, module_->start, kPageSize, &resident) == -ENOMEM;
  }
  return is_gone_ ? module_ : nullptr;
}

void SaveSitesOfUnloadedHolds(const Recording& recording) {
  UnloadedCode unloaded;
  FindSlotIf([&](ThreadSlot& slot) {
    for (auto* hold = At<ledger::Hold>(Load(slot.shared.holds));
         hold != nullptr && Load(hold->lock.state) != ledger::HoldState::kFree; ++hold) {
      const ledger::Site site = hold->site;
      if (unloaded.ModuleOf(site.pc) == nullptr) continue;
      // Its thread may reuse the entry meanwhile, but not for that address.
      CompareAndSwap(hold->site.pc, site.pc,
                     ledger::kSavedInstead | SaveFinishedSite(recording, site));
    }
    return false;
  });
}

}  // namespace waitgraph::shim
