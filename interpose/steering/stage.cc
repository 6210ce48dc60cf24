#include "interpose/steering/stage.h"

#include <linux/futex.h>

#include "interpose/core/monitor_board.h"
#include "interpose/platform/sys.h"

namespace waitgraph::shim {

stage::Stage* shared_stage;

void AttachStage() {
  if (shared_stage != nullptr || Board() == nullptr || Board()->stage == 0) return;
  const long start = Sys(SYS_shmat, Board()->stage - 1, nullptr, 0);
  if (start > 0) shared_stage = At<stage::Stage>(AsWord(start));
}

void RingBell() {
  Add(shared_stage->bell, 1);
  Sys(SYS_futex, &shared_stage->bell, FUTEX_WAKE, 1);
}

// The timeout also tells whoever looks at the thread that it is not stuck.
void AwaitMonitor(const uint32_t& word, uint32_t value) {
  constexpr timespec kPatience{0, 200'000'000};
  while (Load(word) == value && !IsMonitorGone()) {
    if (Sys(SYS_futex, &word, FUTEX_WAIT, value, &kPatience) == -EPERM) return;
  }
}

}  // namespace waitgraph::shim
