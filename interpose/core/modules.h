// The ledger's list of loaded files.
#pragma once

#include <cstdint>
#include <string_view>

#include "interpose/abi/ledger.h"
#include "interpose/core/recording.h"
#include "interpose/platform/loader.h"

namespace waitgraph::shim {

// Forgets the list that a forked child inherited, and lists what is loaded now.
void ResetModules();

// Lists files that were loaded since the last call.
void UpdateModules(const Recording& recording);

// Changes whenever a file is listed, or may have been unloaded.
extern WG_HIDDEN uint32_t listing_count;
WG_INLINE uint32_t ModulesVersion() { return Load(listing_count) + UnloadCount(); }

// The listed file that holds `address`, or null.
const ledger::Module* FindModule(uint64_t address);

// The same, but it lists new files first if that may change the answer.
const ledger::Module* ModuleOfSlowly(const Recording& recording, uint64_t address);
WG_INLINE const ledger::Module* ModuleOf(const Recording& recording, uint64_t address) {
  const ThreadState& thread = recording.thread();
  const ledger::Module* module = thread.recent_module;
  const bool is_recent = module != nullptr && address >= module->start && address < module->end &&
                         thread.recent_module_unloads == UnloadCount();
  return is_recent ? module : ModuleOfSlowly(recording, address);
}

// Lets others list files again, if the thread was doing so when it abandoned a Recording.
void AbandonListing(const Recording& recording);

inline std::string_view PathOf(const ledger::Module& module) {
  return {reinterpret_cast<const char*>(&module + 1), module.path_size};
}

// The same whenever a file is loaded at one place.
WG_INLINE uint64_t IdentityOf(const ledger::Module& module) {
  uint64_t build = 0;
  __builtin_memcpy(&build, module.build_id, sizeof(build));
  return build ^ module.end;
}

// Whether the file that holds `address` has `part` in its path.
bool IsInLibrary(const Recording& recording, uint64_t address, std::string_view part);

// A return address may be signed in its upper bits.
WG_INLINE uint64_t WithoutSignature(uint64_t word) {
  return word & ((uint64_t{1} << kAddressBits) - 1);
}

WG_INLINE bool IsInText(const ledger::Module& module, uint64_t address) {
  return address >= module.text_start && address < module.text_end;
}

bool IsInMainProgramText(uint64_t address);

// Whether it is in the code of any listed file. Quick for most addresses that are not.
bool IsCode(uint64_t address);

}  // namespace waitgraph::shim
