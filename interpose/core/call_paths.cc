#include "interpose/core/call_paths.h"

#include <algorithm>
#include <span>

#include "interpose/core/arena.h"
#include "interpose/core/modules.h"
#include "interpose/platform/foreign_memory.h"
#include "interpose/platform/sys.h"

namespace waitgraph::shim {
namespace {

// Pages of the thread's stack that the kernel has been able to read.
constinit thread_local libc::StackBounds probed_pages{};

// The window misses a guard page that was made by a raw system call.
bool CanReadPage(uint64_t page) {
  if (page >= probed_pages.low && page < probed_pages.high) return true;
  char byte = 0;
  if (CopySafely(&byte, page, 1) == Copied::kUnreadable) return false;
  if (page == probed_pages.high) {
    probed_pages.high += kPageSize;
  } else if (page + kPageSize == probed_pages.low) {
    probed_pages.low = page;
  } else {
    probed_pages = {page, page + kPageSize};
  }
  return true;
}

std::span<const uint64_t> SliceOf(const ledger::SavedSite& saved) {
  return {reinterpret_cast<const uint64_t*>(&saved + 1), saved.slice_size / sizeof(uint64_t)};
}

}  // namespace

CallPath* NewCallPath(const Recording& recording, const ledger::SavedSite& saved) {
  const std::span<const uint64_t> words = SliceOf(saved);
  const auto is_code = [](uint64_t word) { return IsCode(WithoutSignature(word)); };
  const auto room = static_cast<size_t>(std::ranges::count_if(words, is_code));
  auto* path = NewRecord<CallPath>(Purpose::kHistory, room * sizeof(uint16_t));
  if (path == nullptr) return nullptr;
  path->saved = &saved;
  path->thread = OwnSlot(recording).thread.serial;
  auto* positions = reinterpret_cast<uint16_t*>(path + 1);
  for (size_t i = 0; i < words.size() && path->count < room; ++i) {
    if (is_code(words[i])) positions[path->count++] = static_cast<uint16_t>(i);
  }
  return path;
}

bool IsOnPath(const CallPath& path, uint64_t sp, uint64_t size) {
  const std::span<const uint64_t> words = SliceOf(*path.saved);
  const std::span positions(reinterpret_cast<const uint16_t*>(&path + 1), path.count);
  if (positions.empty()) return true;
  const uint64_t last = positions.back() * sizeof(uint64_t);
  if (last >= size) return false;
  for (uint64_t page = RoundUp(sp + 1, kPageSize); page <= sp + last; page += kPageSize) {
    if (!CanReadPage(page)) return false;
  }
  const auto* stack = At<const volatile uint64_t>(sp);
  uint64_t difference = 0;
#pragma GCC unroll 4
  for (const size_t i : positions) difference |= stack[i] ^ words[i];
  return WithoutSignature(difference) == 0;
}

}  // namespace waitgraph::shim
