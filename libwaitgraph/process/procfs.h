// The files of /proc, and their formats.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libwaitgraph/process/descriptors.h"
#include "libwaitgraph/process/process_view.h"

namespace waitgraph {

// What follows "name:" on a line of a file such as status, without the white space around it.
std::string_view FieldOf(std::string_view text, std::string_view name);

std::string NameInStatus(std::string_view status);

// The id in the process's own PID namespace, or else `outer`.
pid_t InnermostId(std::string_view status, pid_t outer);

ThreadFacts ParseThreadStatus(pid_t tid, std::string_view status);
void ParseSystemCall(std::string_view text, ThreadFacts& thread);
std::vector<Mapping> ParseMappings(std::string_view text);
std::vector<HeldFileLock> ParseFileLocks(std::string_view fdinfo);

// The signals that the timers in /proc/PID/timers send.
uint64_t ParseTimerSignals(std::string_view timers);

// Whether a failure with this errno shows only that the process, thread or descriptor is gone.
bool MeansGone(int error);

// Whether it shows neither that nor a lack of permission.
bool MeansFailure(int error);

// Also true of a zombie.
bool HasExited(pid_t pid);

// Whether the thread is on its way out, or gone.
bool IsExiting(pid_t tid);

// Fields are numbered as in proc(5).
inline constexpr size_t kFlagsField = 9;
std::optional<uint64_t> StatField(pid_t pid, size_t number);

// These are empty if there is no such process.
std::string StatusOf(pid_t pid);
std::vector<pid_t> ListThreads(pid_t pid);

// The folder of a thread that is alive. The process's own is empty once its main thread has exited.
std::string LiveTaskFolder(pid_t pid);

bool IsDumpingCore(pid_t pid);
bool IsInFrozenCgroup(pid_t pid);

}  // namespace waitgraph
