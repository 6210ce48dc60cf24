#include "libwaitgraph/capture/waits/takers.h"

#include <algorithm>

#include "libwaitgraph/model/sites.h"
#include "libwaitgraph/symbols/names.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {
namespace {

using LockUse = CallIndex::LockUse;

// A function as the source has it, which may have been inlined at `pc`.
struct SourceCall {
  const Frame* frame;
  Address pc;
};

std::vector<SourceCall> SourceCallsOf(const RawStack& stack) {
  std::vector<SourceCall> calls;
  for (const Address pc : stack.pcs) {
    for (const Frame& frame : stack.symbolizer->FramesAt(pc)) calls.push_back({&frame, pc});
  }
  return calls;
}

bool IsGuardConstructor(std::string_view function) {
  const std::vector<std::string> words = OwnNameWords(function);
  const std::string& last = words.back();
  return last == "guard" || last == "locker" ||
         (last == "lock" && (words.front() == "unique" || words.front() == "shared" ||
                             words.front() == "scoped" || words.front() == "auto"));
}

bool IsMeantToKeepLock(std::string_view function) {
  return IsNamedForLocking(function) ||
         std::ranges::any_of(OwnNameWords(function), [](const std::string& word) {
           return word == "begin" || word == "acquire" || word == "enter" || word == "locked";
         });
}

// The libraries that a thread idles in release no lock of the program's.
LockUse ProgramsLockUseAt(Target& target, CallIndex& calls, Address pc) {
  const Module* module = target.symbolizer().ModuleAt(pc);
  if (module != nullptr &&
      (target.runtimes->IsFoundation(module->path) ||
       target.runtimes->IsLibraryFrame({.function = "?", .module = module->path}))) {
    return LockUse::kNone;
  }
  return calls.LockUseAround(pc);
}

class TakerSearch {
 public:
  TakerSearch(Target& target, CallIndex& calls, const RawStack& taken, const RawStack& live)
      : target_(target),
        calls_(calls),
        live_(live),
        taken_calls_(SourceCallsOf(taken)),
        live_calls_(SourceCallsOf(live)) {}

  TakersFate FindFate() {
    if (live_.is_cut_short) return TakersFate::kMayRelease;
    const auto taker = std::ranges::find_if(
        taken_calls_, [&](const SourceCall& call) { return IsUsersOwn(call); });
    if (taker != taken_calls_.end()) {
      if (IsStillRunning(*taker)) return TakersFate::kMayRelease;
      if (CanSuspend(*taker)) return TakersFate::kSuspended;
      // A guard releases on every path, unless it is moved to somewhere that outlives the frame.
      const auto is_guard = [](const SourceCall& call) {
        return IsGuardConstructor(call.frame->function);
      };
      if (std::any_of(taken_calls_.begin(), taker, is_guard)) return TakersFate::kMayRelease;
      if (UnlocksFurtherDown(*taker) && !MayACallerRelease(taker))
        return TakersFate::kReturnedEarly;
    }
    return std::ranges::all_of(
               live_.pcs,
               [&](Address pc) { return ProgramsLockUseAt(target_, calls_, pc) == LockUse::kNone; })
               ? TakersFate::kNowhere
               : TakersFate::kMayRelease;
  }

 private:
  using Position = std::vector<SourceCall>::const_iterator;

  bool IsUsersOwn(const SourceCall& call) const {
    return !call.frame->function.empty() && !target_.runtimes->IsLibraryFrame(*call.frame) &&
           !IsMeantToKeepLock(call.frame->function) && !IsGuardConstructor(call.frame->function);
  }

  // A function that waits at the very line where it took the lock has been called anew, unless it
  // loops or has called itself.
  bool IsStillRunning(const SourceCall& taker) {
    const auto is_taker = [&](const SourceCall& call) {
      return call.frame->function == taker.frame->function;
    };
    const auto found = std::ranges::find_if(live_calls_, is_taker);
    if (found == live_calls_.end()) return false;
    return found->pc != taker.pc || std::ranges::count_if(live_calls_, is_taker) > 1 ||
           MayLoopOver(calls_.CodeAround(taker.pc), taker.pc);
  }

  bool CanSuspend(const SourceCall& taker) {
    // GCC's and Clang's names for the body of a coroutine.
    const std::string& symbol = target_.symbolizer().FunctionAt(taker.pc);
    return Contains(symbol, ".actor") || Contains(symbol, ".resume") ||
           std::ranges::any_of(calls_.CallsAround(taker.pc), [&](const CallIndex::Call& call) {
             return target_.runtimes->IsFiberCode(WithoutReturnType(call.callee));
           });
  }

  // One that unlocks only further up lets go of its caller's lock for a while.
  bool UnlocksFurtherDown(const SourceCall& taker) {
    return std::ranges::any_of(calls_.CallsAround(taker.pc), [&](const CallIndex::Call& call) {
      if (!IsNamedForUnlocking(call.callee)) return false;
      return std::ranges::any_of(target_.symbolizer().FramesAt(call.at), [&](const Frame& frame) {
        return frame.function == taker.frame->function &&
               (frame.line != 0 ? frame.line > taker.frame->line : call.at > taker.pc);
      });
    });
  }

  // Whether the function at `pc` has gone on from the call in which the lock was taken, and not
  // back to the top of its loop.
  bool HasGoneOnFrom(Position taker, Address pc) {
    const std::vector<Frame>& now = target_.symbolizer().FramesAt(pc);
    std::vector<const Frame*> callers;
    for (auto call = taker + 1; call != taken_calls_.end(); ++call) callers.push_back(call->frame);
    const Address start = target_.symbolizer().FunctionAround(taker->pc).first;
    for (const CallIndex::Call& call : calls_.CallsAround(pc)) {
      if (call.target != start) continue;
      for (const Frame& frame : target_.symbolizer().FramesAt(call.at)) callers.push_back(&frame);
    }
    for (const Frame& frame : now) {
      for (const Frame* caller : callers) {
        if (caller->function == frame.function && caller->line != frame.line)
          return frame.line > caller->line;
        if (caller->function == frame.function && frame.line == 0) return true;
      }
    }
    return false;
  }

  // A worker's loop locks and unlocks its queue, which says nothing of this lock.
  bool MayACallerRelease(Position taker) {
    return std::ranges::any_of(live_.pcs, [&](Address pc) {
      const LockUse use = ProgramsLockUseAt(target_, calls_, pc);
      return use == LockUse::kBalanced ? HasGoneOnFrom(taker, pc) : use != LockUse::kNone;
    });
  }

  Target& target_;
  CallIndex& calls_;
  const RawStack& live_;
  const std::vector<SourceCall> taken_calls_;
  const std::vector<SourceCall> live_calls_;
};

}  // namespace

bool MayReleaseALock(Target& target, CallIndex& calls, std::span<const Address> pcs) {
  return std::ranges::any_of(pcs, [&](Address pc) {
    const LockUse use = ProgramsLockUseAt(target, calls, pc);
    return use == LockUse::kBalanced || use == LockUse::kReleases;
  });
}

TakersFate FindFateOfTaker(Target& target, CallIndex& calls, const RawStack& taken,
                           const RawStack& live) {
  return TakerSearch(target, calls, taken, live).FindFate();
}

}  // namespace waitgraph
