#include "libwaitgraph/monitor/safeguard.h"

namespace waitgraph {

void Safeguard::Attempt(absl::FunctionRef<void()> step) {
  constexpr auto kRespite = std::chrono::milliseconds(80);
  try {
    step();
    NoteFailure();
  } catch (const std::exception&) {
    unnoted_ = std::current_exception();
    clock_.Sleep(kRespite);
  }
}

void Safeguard::NoteFailure() {
  if (!unnoted_) return;
  try {
    std::rethrow_exception(unnoted_);
  } catch (const std::exception& error) {
    reporter_.Note({.kind = BlindSpotKind::kMonitorFailed, .detail = error.what()});
  }
  unnoted_ = nullptr;
}

}  // namespace waitgraph
