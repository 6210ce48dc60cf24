#include "libwaitgraph/capture/stacks/call_index.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "libwaitgraph/model/sites.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {
namespace {

constexpr uint64_t kMaxFunctionSize = 1 << 20;
constexpr size_t kMaxBranchesRead = 20'000;
constexpr int kMaxHelperDepth = 2;

bool MentionsLock(std::string_view function) {
  const std::string name =
      absl::AsciiStrToLower(std::string(function.substr(0, function.find('('))));
  for (size_t at = 0; (at = name.find("lock", at)) != std::string::npos; ++at) {
    if (at == 0 || (name[at - 1] != 'b' && name[at - 1] != 'c')) return true;
  }
  return Contains(name, "mutex") || Contains(name, "guard") || Contains(name, "spin");
}

bool IsDestructorName(std::string_view function) {
  return Contains(function.substr(0, function.find('(', 1)), "::~") ||
         OwnNameWords(function).front().starts_with('~');
}

}  // namespace

bool HasOwnWord(std::string_view function, const std::set<std::string_view>& wanted) {
  return std::ranges::any_of(OwnNameWords(function),
                             [&](const std::string& word) { return wanted.contains(word); });
}

bool IsNamedForLocking(std::string_view function) {
  if (IsDestructorName(function) ||
      HasOwnWord(function, {"free", "under", "with", "without", "init", "destroy", "release"})) {
    return false;
  }
  return HasOwnWord(function, {"lock", "locker", "rdlock", "wrlock", "trylock", "timedlock"}) ||
         (HasOwnWord(function, {"acquire", "enter"}) && MentionsLock(function));
}

bool IsNamedForUnlocking(std::string_view function) {
  return HasOwnWord(function, {"unlock"}) ||
         ((IsDestructorName(function) || HasOwnWord(function, {"release", "leave"})) &&
          MentionsLock(function));
}

Code CallIndex::CodeFrom(Address start, uint64_t size) {
  const std::string_view bytes = target_.symbolizer().ConstantsAt(start).substr(0, size);
  return {start, {bytes.begin(), bytes.end()}};
}

Code CallIndex::CodeAround(Address pc) {
  const auto [start, size] = target_.symbolizer().FunctionAround(pc);
  return CodeFrom(start, size <= kMaxFunctionSize ? size : 0);
}

// Null unless the branch leads to the very start of a function.
std::optional<CallIndex::Call> CallIndex::Identify(const PossibleCall& branch) {
  Symbolizer& symbolizer = target_.symbolizer();
  if (symbolizer.ModuleAt(branch.target) != symbolizer.ModuleAt(branch.pc)) return std::nullopt;
  std::optional<Address> slot = branch.target;
  if (!branch.is_through_slot) {
    const auto [start, size] = symbolizer.FunctionAround(branch.target);
    if (size != 0 && start != branch.target) return std::nullopt;
    if (size != 0) return Call{branch.pc, symbolizer.FunctionAt(start), start};
    slot = SlotOfStub(target_.symbolizer().conventions(), CodeFrom(branch.target, kStubSize).bytes,
                      branch.target);
  }
  std::string callee = slot ? symbolizer.ImportAt(*slot) : "";
  return callee.empty() ? std::nullopt : std::optional(Call{branch.pc, std::move(callee)});
}

const std::vector<CallIndex::Call>& CallIndex::CallsAround(Address pc) {
  const auto [entry, is_new] = calls_.try_emplace(target_.symbolizer().FunctionAround(pc).first);
  if (!is_new) return entry->second;
  const Code code = CodeAround(pc);
  for (const PossibleCall& branch :
       PossibleCallsIn(target_.symbolizer().conventions(), code.bytes, code.start)) {
    ++branches_read_;
    if (std::optional<Call> call = Identify(branch)) entry->second.push_back(*std::move(call));
  }
  return entry->second;
}

bool CallIndex::MayCall(Address pc, bool (*is_sought)(std::string_view), int depth) {
  if (branches_read_ > kMaxBranchesRead) return true;
  return std::ranges::any_of(CallsAround(pc), [&](const Call& call) {
    return is_sought(call.callee) || (call.target != Address{} && depth < kMaxHelperDepth &&
                                      MayCall(call.target, is_sought, depth + 1));
  });
}

CallIndex::LockUse CallIndex::UseOf(Address pc, int depth) {
  const uint64_t size = target_.symbolizer().FunctionAround(pc).second;
  if (size == 0 || size > kMaxFunctionSize || branches_read_ > kMaxBranchesRead ||
      !target_.symbolizer().conventions().is_x86()) {
    return LockUse::kUnknown;
  }
  bool takes = false;
  bool releases = false;
  for (const Call& call : CallsAround(pc)) {
    if (IsNamedForUnlocking(call.callee)) {
      releases = true;
    } else if (IsNamedForLocking(call.callee)) {
      takes = true;
    } else if (call.target != Address{} && depth < kMaxHelperDepth &&
               !Contains(call.callee, ".cold")) {
      // A function's cold part only repeats its releases, for exceptions.
      const LockUse helper = UseOf(call.target, depth + 1);
      if (helper == LockUse::kUnknown) return helper;
      releases = releases || helper == LockUse::kReleases;
    }
  }
  if (!releases) return LockUse::kNone;
  return takes ? LockUse::kBalanced : LockUse::kReleases;
}

}  // namespace waitgraph
