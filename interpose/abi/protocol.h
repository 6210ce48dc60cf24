// How the shim reaches its monitor: one message for each connection to an abstract Unix socket.
#pragma once

#include <cstddef>
#include <cstdint>

namespace waitgraph::protocol {

// Holds "SOCKET:SECRET:UID:FIRST_PID". Any user can see the socket's name, so a message counts only
// with the secret. FIRST_PID is 0 under `waitgraph run`.
inline constexpr char kMonitorVariable[] = "WAITGRAPH_MONITOR";
inline constexpr size_t kSocketNameSize = 32;
inline constexpr size_t kSecretSize = 32;

// The subcommand by which a bare preload starts the monitor, and the descriptor on which that
// answers with the variable's value, or with kRefused after it has said what is wrong.
inline constexpr char kMonitorCommand[] = "internal-monitor";
inline constexpr int kHandshakeFd = 3;
inline constexpr char kRefused = '!';

inline constexpr int kFindingsStatus = 66;
inline constexpr int kFailureStatus = 125;

enum class Request : uint32_t {
  kChunk = 1,   // Carries the descriptor of a ledger chunk. No reply.
  kAboutToDie,  // Report now. The reply is one byte.
  kFirstExits,  // Finish the report. The reply is one byte: 1 if the run has failed.
  kAwaitLook,   // For our tests. The reply is one byte, once what stands now has been judged.
};

struct Message {
  char secret[kSecretSize];
  Request request;
};

}  // namespace waitgraph::protocol
