// A live process, through /proc. Nothing here stops or disturbs it.
#pragma once

#include <absl/status/statusor.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libwaitgraph/process/target.h"

namespace waitgraph {

// Without permission, `memory` is null and the threads have no calls or registers. An error means
// that there is no such process, or that it has exited.
absl::StatusOr<ProcessFacts> ReadLiveProcess(pid_t pid);

// Null once the thread is gone.
std::optional<ThreadState> ReadLiveThread(pid_t pid, pid_t tid);

// Whether a live thread is still in the wait in which `target` shows it.
bool IsStillWaiting(const Target& target, const ThreadState& thread);

// The process that a thread belongs to. A process is its own.
std::optional<pid_t> ProcessOfThread(pid_t tid);

// Whether the process has such a thread now, even if `target` does not list it.
bool HasThread(const Target& target, pid_t inner_tid);

bool IsDumpingCore(pid_t pid);
bool SharePidNamespace(pid_t one, pid_t other);

// The pid by which `parent` knows its child.
std::optional<pid_t> PidAsSeenBy(pid_t parent, pid_t child);

std::string ProcessName(pid_t pid);
std::vector<pid_t> ChildrenOf(pid_t pid);

// The folder of a thread that is alive. The process's own is empty once its main thread has exited.
std::string LiveTaskFolder(pid_t pid);

// What follows "name:" on a line of a file such as status, without the white space around it.
std::string_view FieldOf(std::string_view text, std::string_view name);

// Why a process cannot be read, and the remedies.
std::string ExplainDeniedAccess(pid_t pid);

}  // namespace waitgraph
