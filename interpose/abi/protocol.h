// How the shim reaches its monitor: one message for each connection to an abstract Unix socket.
#pragma once

#include <pthread.h>

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "interpose/abi/starts.h"

namespace waitgraph::protocol {

// Holds "SOCKET:SECRET:UID:FIRST_PID:BOARD:FILTERS:FORBIDDEN". Any user can see the socket's name,
// so a message counts only with the secret. FIRST_PID is 0 under `waitgraph run`. BOARD is the
// Board's id plus 1, or 0. FILTERS counts the seccomp filters that are accounted for: the monitor's
// own, and those that FORBIDDEN sums up. The shim rewrites these two in place, so they have a fixed
// width.
inline constexpr char kMonitorVariable[] = "WAITGRAPH_MONITOR";
inline constexpr size_t kSocketNameSize = 32;
inline constexpr size_t kSecretSize = 32;

// A folder beside the shim, for LD_PRELOAD: see cmake/platform-links.cmake.
inline constexpr char kPlatformFolder[] = "${PLATFORM}/";
inline constexpr int kFilterFieldWidth = 20;

// The subcommand by which a bare preload starts the monitor, and the descriptor on which that
// answers with the variable's value, or with kRefused after it has said what is wrong.
inline constexpr char kMonitorCommand[] = "internal-monitor";
inline constexpr int kHandshakeFd = 3;
inline constexpr char kRefused = '!';

inline constexpr int kFindingsStatus = 66;
inline constexpr int kFailureStatus = 125;

enum class Request : uint32_t {
  kChunk = 1,   // Carries the descriptor of a file of ledger chunks. No reply.
  kAboutToDie,  // Report now. The reply comes once that is done.
  kFirstExits,  // Finish the report.
  kAwaitLook,   // For our tests. The reply comes once what stands now has been judged.
  kNoLedger,    // The caller has none to send, and no Board to say so on. No reply.
};

// To kFirstExits: the status that takes the place of 0.
using Reply = uint8_t;

struct Message {
  char secret[kSecretSize];
  Request request;
  StartKey start;  // Unless 0, a note to take back for a caller that has no Board.
  int32_t pid;     // In the caller's own PID namespace.
};

// Why a whole process went unrecorded.
enum class Loss : uint32_t { kNoLedger, kNotSent, kSandboxed };
inline constexpr size_t kLossCount = 3;

// A System V segment that the monitor shares with the whole tree. Writing to it takes no descriptor
// and no system call, so it works where the socket does not.
struct Board {
  struct Notice {
    uint32_t is_posted;
    char name[60];  // Of the first program that it happened to.
  };

  char secret[kSecretSize];
  // Robust, and held by the monitor, so that the kernel clears the tid in its first word.
  pthread_mutex_t lifeline;
  char socket_path[48];  // Another way in, for callers in other network namespaces. May be empty.
  uint32_t calls_taken;
  // `calls_taken` plus 1, as it was when a caller gave up waiting. Others need not wait in turn.
  uint32_t stalled_at;
  Notice losses[kLossCount];
  uint32_t first_exits;  // Stands for Request::kFirstExits.
  uint32_t has_reply;
  Reply reply;
  Starts starts;
  uint32_t stage;  // The id of the segment in stage.h plus 1, or 0 if the run is not steered.
};

// The seccomp filters of a process, from its /proc/PID/status. Before Linux 5.9, at most 1.
constexpr uint64_t CountFilters(std::string_view status) {
  constexpr std::string_view kCount = "\nSeccomp_filters:\t";
  const size_t line = status.find(kCount);
  if (line == status.npos) return status.find("\nSeccomp:\t2") != status.npos ? 1 : 0;
  uint64_t count = 0;
  for (size_t i = line + kCount.size(); i < status.size() && status[i] != '\n'; ++i) {
    count = count * 10 + static_cast<uint64_t>(status[i] - '0');
  }
  return count;
}

}  // namespace waitgraph::protocol
