#include "interpose/core/stack_window.h"

#include <algorithm>

#include "interpose/core/slots.h"
#include "interpose/platform/sys.h"

namespace waitgraph::shim {
namespace {

using libc::StackBounds;

StackBounds PagesOf(const void* start, size_t size) {
  return {AsWord(start), RoundUp(AsWord(start) + size, kLargestPageSize)};
}

bool Overlap(const StackBounds& one, const StackBounds& other) {
  return one.low < other.high && other.low < one.high;
}

// Another thread may have done it.
bool IsShut(const ThreadState& thread) {
  return thread.epoch == fork_page.epoch && Load(thread.slot->stack_span) == 0;
}

void SetWindow(ThreadState& thread, const StackBounds& window) {
  constexpr uint64_t kTrailSize = sizeof(ledger::Site::trail);
  thread.window = window;
  if (thread.epoch != fork_page.epoch) return;
  Store(thread.slot->stack_span, 0);
  Store(thread.slot->stack_low, window.low);
  if (window.high > window.low + kTrailSize) {
    Store(thread.slot->stack_span, window.high - window.low - kTrailSize);
  }
}

}  // namespace

void OpenStackWindow(ThreadState& thread) {
  if (thread.stack.high == 0) {
    const bool is_main = thread.slot->start_routine == nullptr && thread.tid == OwnPid();
    thread.window = thread.stack =
        is_main ? libc::MainStack() : libc::OwnStack(thread.slot->stack_size);
  }
  SetWindow(thread, thread.window);
}

void NarrowOwnStackWindow(const void* start, size_t size, uint64_t sp) {
  ThreadState& thread = thread_state;
  const StackBounds guard = PagesOf(start, size);
  if (!Overlap(guard, thread.stack)) return;
  const bool is_first = thread.guards.high == 0;
  thread.guards = {is_first ? guard.low : std::min(guard.low, thread.guards.low),
                   std::max(guard.high, thread.guards.high)};
  if (!Overlap(guard, thread.window)) return;
  StackBounds window = thread.window;
  if (IsShut(thread)) window = {};
  // It keeps the side on which the thread is running.
  if (sp >= window.low && sp < guard.low) {
    window.high = guard.low;
  } else {
    window.low = std::min(guard.high, window.high);
  }
  SetWindow(thread, window);
}

void NarrowStackWindows(const void* start, size_t size, uint64_t sp) {
  const Recording recording;  // A thread has no window until it has a slot.
  NarrowOwnStackWindow(start, size, sp);
  if (thread_state.epoch != fork_page.epoch) return;
  const StackBounds guard = PagesOf(start, size);
  FindSlotIf([&](ThreadSlot& slot) {
    const uint64_t low = Load(slot.stack_low);
    if (Overlap(guard, {low, low + Load(slot.stack_span) + sizeof(ledger::Site::trail)})) {
      Store(slot.stack_span, 0);
    }
    return false;
  });
}

void WidenOwnStackWindow(const void* start, size_t size) {
  ThreadState& thread = thread_state;
  const StackBounds freed = PagesOf(start, size);
  if (thread.guards.high == 0 || freed.low > thread.guards.low || freed.high < thread.guards.high) {
    return;
  }
  if (IsShut(thread)) return;
  thread.guards = {};
  SetWindow(thread, thread.stack);
}

}  // namespace waitgraph::shim
