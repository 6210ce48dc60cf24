// The monitor's end of interpose/abi/protocol.h.
#pragma once

#include <absl/status/statusor.h>
#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "interpose/abi/protocol.h"
#include "libwaitgraph/ledger/chunks.h"
#include "libwaitgraph/model/blind_spot.h"
#include "libwaitgraph/monitor/shared_board.h"
#include "libwaitgraph/util/file.h"

namespace waitgraph {

class Reporter;

struct Call {
  protocol::Request request{};
  pid_t pid = 0;
  UniqueFd connection;
  protocol::Board* board = nullptr;  // If it came that way instead.
  std::optional<ChunkFile> file;     // With each kChunk, and only then.

  void Reply(protocol::Reply reply) const;
};

// `pid` is 0 if it is not known.
BlindSpot LostRecords(pid_t pid, int error);

class Listener {
 public:
  static absl::StatusOr<Listener> Create();

  // The value of protocol::kMonitorVariable.
  std::string Advertisement(pid_t first_pid) const;

  // Has the programs that start from now on steered by that segment. Returns false if it cannot.
  bool OfferStage(int id) { return board_.OfferStage(id); }

  // The descriptors on which a call may arrive.
  std::vector<int> Descriptors() const;

  // Empties the kernel's queue into ours, since callers have to wait once that is full. Never
  // blocks. Drops whatever lacks the secret.
  void Collect();

  // Collects, and hands over everything collected.
  std::vector<Call> TakeCalls();

  // What has been lost on the way here since the last call.
  std::vector<BlindSpot> TakeGaps();

  // Leaves a gap for each program that started without the shim, unless one says so already. They
  // are not printed, since a program may just have been killed as it started. A monitor that
  // `stays` can still watch one that is starting now, and so gives it a moment.
  void NoteUnrecordedStarts(Reporter& reporter, bool stays);

 private:
  void Accept(const UniqueFd& socket);
  void Read(UniqueFd connection);
  void ReadSilent();
  void Take(UniqueFd connection);
  void DropOldestSilent();
  void NoteLoss(pid_t pid, int error);
  void ReserveDescriptors();

  UniqueFd socket_;
  UniqueFd path_socket_;  // For other network namespaces. Its file has no name but `path_`.
  UniqueFd path_;
  std::string name_;
  std::string secret_;
  SharedBoard board_;
  std::vector<UniqueFd> spares_;  // Given up while a call comes in, so that one always can.
  std::vector<UniqueFd> silent_;  // Connected, but with no message yet.
  std::vector<Call> calls_;
  std::vector<BlindSpot> gaps_;
  std::vector<int> noted_errors_;
  bool is_accept_failing_ = false;
};

}  // namespace waitgraph
