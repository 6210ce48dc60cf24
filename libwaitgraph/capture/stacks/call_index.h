// What the functions of a process call, read from its machine code, and so whether they take or
// release locks. Calls through pointers are not seen.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "libwaitgraph/capture/target.h"
#include "libwaitgraph/platform/call_decoding.h"
#include "libwaitgraph/platform/machine_code.h"

namespace waitgraph {

// Among its OwnNameWords.
bool HasOwnWord(std::string_view function, const std::set<std::string_view>& wanted);

// Whether the function is named like one that returns with a lock held, or that lets one go.
bool IsNamedForLocking(std::string_view function);
bool IsNamedForUnlocking(std::string_view function);

class CallIndex {
 public:
  struct Call {
    Address at{};
    std::string callee;
    Address target{};  // 0 for a function of another module.
  };

  enum class LockUse {
    kNone,
    kBalanced,  // It takes locks and releases them.
    kReleases,  // It releases a lock that it has not taken, itself or through a helper.
    kUnknown,
  };

  // The target must have memory.
  explicit CallIndex(Target& target) : target_(target) {}

  // All of these are about the whole function around `pc`. Its code is empty if it has no symbol.
  Code CodeAround(Address pc);
  const std::vector<Call>& CallsAround(Address pc);
  LockUse LockUseAround(Address pc) { return UseOf(pc, 0); }

  // Whether it or a helper of its calls a function that `is_sought` accepts by its name.
  bool MayCall(Address pc, bool (*is_sought)(std::string_view), int depth = 0);

 private:
  Code CodeFrom(Address start, uint64_t size);
  std::optional<Call> Identify(const PossibleCall& branch);
  LockUse UseOf(Address pc, int depth);

  Target& target_;
  std::map<Address, std::vector<Call>> calls_;  // By the start of the function.
  size_t branches_read_ = 0;
};

}  // namespace waitgraph
