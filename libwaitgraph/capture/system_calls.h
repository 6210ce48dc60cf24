// What the system call that a thread is in says about it.
#pragma once

#include <optional>
#include <string>

#include "libwaitgraph/model/snapshot.h"
#include "libwaitgraph/process/target.h"

namespace waitgraph {

std::string SystemCallName(long number);

struct FutexWait {
  Address word{};
  uint32_t expected = 0;
  bool is_private = false;
  bool has_timeout = false;
  bool inherits_priority = false;
};

std::optional<FutexWait> AsFutexWait(const SystemCall& call);

enum class Direction { kIn, kOut };

struct Transfer {
  int fd = -1;
  Direction direction = Direction::kIn;
};

// A read or write of any kind, or a poll of one descriptor with no timeout.
std::optional<Transfer> AsTransfer(const Target& target, const SystemCall& call);

// Whether `transfer` is on a socket that has a timeout for it. Null if that cannot be told.
std::optional<bool> HasSocketTimeout(pid_t pid, const Transfer& transfer);

Activity ActivityOf(Target& target, const ThreadState& thread);

// Whether the call goes on unchanged after a ptrace stop. Others fail with EINTR or return early.
bool SurvivesStop(const Target& target, const SystemCall& call);

}  // namespace waitgraph
