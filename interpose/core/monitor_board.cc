#include "interpose/core/monitor_board.h"

#include <linux/futex.h>

#include <algorithm>
#include <cerrno>

#include "interpose/platform/atomics.h"
#include "interpose/platform/sys.h"
#include "interpose/platform/text.h"

namespace waitgraph::shim {
namespace {

protocol::Board* attached_board;

}  // namespace

void AttachBoard(const MonitorAddress& address) {
  if (address.board == 0) return;
  const long start = Sys(SYS_shmat, address.board - 1, nullptr, 0);
  if (start <= 0) return;
  auto* board = At<protocol::Board>(AsWord(start));
  // In another IPC namespace, the id may be that of a stranger's segment.
  if (std::ranges::equal(board->secret, address.secret)) {
    attached_board = board;
  } else {
    Sys(SYS_shmdt, start);
  }
}

protocol::Board* Board() { return attached_board; }

bool IsMonitorGone() {
  return attached_board != nullptr &&
         (Load(*At<uint32_t>(AsWord(&attached_board->lifeline))) & FUTEX_TID_MASK) == 0;
}

bool PostLoss(protocol::Loss loss) {
  if (attached_board == nullptr) return false;
  protocol::Board::Notice& notice = attached_board->losses[static_cast<size_t>(loss)];
  if (Load(notice.is_posted) == 0) CopyName(notice.name, program_invocation_short_name);
  Store(notice.is_posted, 1);
  return true;
}

std::optional<protocol::Reply> PostFirstExit(int timeout_ms) {
  if (attached_board == nullptr) return std::nullopt;
  Store(attached_board->first_exits, 1);
  const auto has_reply = [] { return Load(attached_board->has_reply) != 0; };
  SleepUntil([&] { return has_reply() || IsMonitorGone(); }, timeout_ms);
  return has_reply() ? std::optional(attached_board->reply) : std::nullopt;
}

}  // namespace waitgraph::shim
