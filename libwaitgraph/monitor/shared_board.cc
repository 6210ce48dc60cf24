#include "libwaitgraph/monitor/shared_board.h"

#include <atomic>
#include <utility>

#include "libwaitgraph/ledger/ledger.h"

namespace waitgraph {

SharedBoard::SharedBoard(std::string_view secret, std::string_view socket_path)
    : segment_(sizeof(protocol::Board)), board_(static_cast<protocol::Board*>(segment_.start())) {
  if (!board_) return;
  secret.copy(board_->secret, sizeof(board_->secret));
  socket_path.copy(board_->socket_path, sizeof(board_->socket_path) - 1);
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  // Without a lifeline, the tree would take the monitor for dead.
  if (pthread_mutex_init(&board_->lifeline, &attributes) == 0 &&
      pthread_mutex_lock(&board_->lifeline) == 0) {
    id_ = segment_.id();
  }
}

void SharedBoard::LetGo::operator()(protocol::Board* board) const {
  pthread_mutex_unlock(&board->lifeline);
}

bool SharedBoard::OfferStage(int id) {
  if (id_ >= 0) board_->stage = static_cast<uint32_t>(id) + 1;
  return id_ >= 0;
}

void SharedBoard::CountCall() {
  if (board_) std::atomic_ref(board_->calls_taken).fetch_add(1);
}

std::vector<BlindSpot> SharedBoard::TakeLosses() {
  // In the order of protocol::Loss.
  constexpr std::array<BlindSpotKind, protocol::kLossCount> kKinds = {
      BlindSpotKind::kLedgerNotCreated, BlindSpotKind::kMonitorNotReached,
      BlindSpotKind::kSandboxed};
  std::vector<BlindSpot> losses;
  for (size_t i = 0; board_ && i < kKinds.size(); ++i) {
    protocol::Board::Notice& notice = board_->losses[i];
    if (std::atomic_ref(notice.is_posted).load() != 0 && !std::exchange(is_taken_[i], true)) {
      losses.push_back({.kind = kKinds[i], .name = TextOf(notice.name)});
    }
  }
  return losses;
}

void SharedBoard::TakeBackStart(protocol::StartKey key) {
  if (board_ && key != 0) board_->starts.TakeBack(key);
}

std::map<std::string, bool> SharedBoard::UnansweredStarts() const {
  std::map<std::string, bool> paths;
  if (!board_) return paths;
  const std::span<protocol::StartKey> keys = board_->starts.Used();
  for (size_t i = 0; i < keys.size(); ++i) {
    const protocol::StartKey key = std::atomic_ref(keys[i]);
    if (key == 0) continue;
    paths.try_emplace(TextOf(board_->starts.paths[i]), true).first->second &=
        board_->starts.WasSignalled(key);
  }
  return paths;
}

protocol::Board* SharedBoard::TakeFirstExit() {
  return board_ && std::atomic_ref(board_->first_exits).exchange(0) != 0 ? board_.get() : nullptr;
}

}  // namespace waitgraph
