// The monitor's end of protocol::Board.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "interpose/abi/protocol.h"
#include "libwaitgraph/model/blind_spot.h"
#include "libwaitgraph/util/segment.h"

namespace waitgraph {

// To be used by one thread. Where the system gives no segment, it is empty and does nothing.
class SharedBoard {
 public:
  SharedBoard() = default;
  SharedBoard(std::string_view secret, std::string_view socket_path);

  // As protocol::kMonitorVariable has it.
  int64_t id_plus_one() const { return id_ + int64_t{1}; }

  // Returns false if there is no board.
  bool OfferStage(int id);

  void CountCall();

  // Each kind of loss once.
  std::vector<BlindSpot> TakeLosses();

  void TakeBackStart(protocol::StartKey key);

  // The programs that were about to start, and whose shim has not been heard from: by path, whether
  // each such process was sent a signal.
  std::map<std::string, bool> UnansweredStarts() const;

  // Once, after the first process has posted its exit: where to put the reply. Otherwise null.
  protocol::Board* TakeFirstExit();

 private:
  struct LetGo {
    void operator()(protocol::Board* board) const;
  };

  int id_ = -1;
  Segment segment_;
  std::unique_ptr<protocol::Board, LetGo> board_;
  std::array<bool, protocol::kLossCount> is_taken_{};
};

}  // namespace waitgraph
