// What the system call that a thread is in says about it.
#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "libwaitgraph/model/address_space.h"
#include "libwaitgraph/platform/system_call.h"
#include "libwaitgraph/process/descriptors.h"

namespace waitgraph {

std::string SystemCallName(long number);

bool MayTimeOut(const SystemCall& call);

// For a call that may time out. A relative timeout counts whole, and an unknown one as over.
std::chrono::microseconds MostTimeLeft(const SystemCall& call, const Memory& memory);

struct FutexWait {
  Address word{};
  uint32_t expected = 0;
  bool is_private = false;
  bool has_timeout = false;
  bool inherits_priority = false;
};

std::optional<FutexWait> AsFutexWait(const SystemCall& call);

// Also true of a call that was resumed after a stop, which no longer says what it is.
bool MayBeFutexWait(const SystemCall& call);

struct Transfer {
  int fd = -1;
  Direction direction = Direction::kIn;
};

// A read or write of any kind, or a poll of one descriptor with no timeout.
std::optional<Transfer> AsTransfer(const SystemCall& call, const Memory& memory);

// The one on which a transfer, an accept or an epoll_wait sleeps.
std::optional<int> DescriptorOf(const SystemCall& call, const Memory& memory);

struct FileLockRequest {
  int fd = -1;
  FileLockFamily family = FileLockFamily::kFlock;
  bool is_shared = false;
  // Null if the range is relative to something that may have changed since.
  std::optional<std::pair<int64_t, int64_t>> first_and_last;
};

std::optional<FileLockRequest> AsFileLockRequest(const SystemCall& call, const Memory& memory);

// A wait for a group or through a descriptor counts as one for any child, which claims less.
struct ChildWait {
  std::optional<pid_t> child;  // As the waiter knows it.
};

std::optional<ChildWait> AsChildWait(const SystemCall& call);

// Whether the call goes on unchanged after a ptrace stop. Others fail with EINTR or return early.
bool SurvivesStop(const SystemCall& call, pid_t pid, const Memory& memory,
                  Descriptors& descriptors);

}  // namespace waitgraph
