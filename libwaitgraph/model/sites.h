// Which frame of a stack stands for it.
#pragma once

#include <optional>
#include <string_view>

#include "libwaitgraph/model/snapshot.h"

namespace waitgraph {

// Code that is in no file, such as a JIT compiler's. Its offset is an address of one run.
inline bool IsGeneratedCode(const Frame& frame) {
  return frame.module.empty() && frame.function.empty() && frame.file.empty();
}

// Whether the code is the user's to fix, going by where its file is installed.
bool IsUsersFrame(const Frame& frame);

// Of an acquisition: false if an installed library has taken a lock of its own.
bool IsTakenByUser(const Stack& stack);

// The words of the last part of a name: "db::MutexLock::MutexLock(Mutex*)" gives mutex and lock.
std::vector<std::string> OwnNameWords(std::string_view function);

// Whether the name is that of a function which takes a lock, such as Mutex::LockSlow or
// cache_rwlock_acquire. It must name both the thing and the act, and no other act.
bool NamesTakingALock(std::string_view function);

// Whether the name is that of a destructor, or of a function that stops or destroys something, and
// not of one that waits for that to be asked for.
bool NamesATeardown(std::string_view function);

// The position of the frame that a person would call the place: the innermost that is neither
// library code nor a lock wrapper. `frames.size()` if there is none.
size_t SiteIndex(const Stack& stack);

// That frame, or null.
const Frame* SiteOf(const Snapshot& snapshot, std::optional<StackId> stack);

}  // namespace waitgraph
