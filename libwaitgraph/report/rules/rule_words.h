// The words of one rule. Each family has a table of them here, and wording.cc fills in the
// {blanks}.
#pragma once

#include <string_view>

#include "libwaitgraph/model/rules.h"

namespace waitgraph {

struct RuleWords {
  Rule rule;
  std::string_view summary;
  std::string_view advice;
  std::string_view remark;
};

// What rules of several families advise.
namespace advice {

inline constexpr std::string_view kOneOrder = "take these locks in one order everywhere.";
// wording.cc puts one of these two in its place, where the stacks call for it.
inline constexpr std::string_view kOneOrderOrTogether =
    "take these locks in one order everywhere, or together with std::scoped_lock.";
inline constexpr std::string_view kLibrarysOrder =
    "a library takes one of these locks for itself, and its order is not yours to change: call it "
    "with none of your own locks held, or take none of them in its callbacks.";
inline constexpr std::string_view kReleaseFirst =
    "release the lock before calling code that takes it again, such as a callback, or give that "
    "code a variant that expects the lock to be held.";
inline constexpr std::string_view kReadOnce =
    "never take a read lock twice in one thread when the rwlock prefers writers.";
inline constexpr std::string_view kUnlockThenCall =
    "copy what the call needs, release the lock and then call; or post without waiting.";
inline constexpr std::string_view kUnlockThenJoin =
    "set the stop flag under the lock, release the lock, and then join.";
inline constexpr std::string_view kRunDirectly =
    "run the work directly when already on its executor, or post it and do not wait.";
inline constexpr std::string_view kStopLast =
    "stop an executor only after its callers, and make posting to a stopped one fail.";
inline constexpr std::string_view kOutliveWorker =
    "run the object on an executor that outlives it; or have its owner close it and then join; or "
    "hand the last reference to a reaper thread. Detaching is no fix: the thread would go on "
    "inside a destroyed object.";

}  // namespace advice

}  // namespace waitgraph
