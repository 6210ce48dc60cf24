#include "interpose/steering/paths.h"

#include <unwind.h>

#include <algorithm>
#include <span>

#include "interpose/core/arena.h"
#include "interpose/core/depot.h"
#include "interpose/core/modules.h"
#include "interpose/core/site.h"
#include "interpose/steering/stage.h"

namespace waitgraph::shim {
namespace {

// Unwinding takes microseconds, so each process remembers the path of a stack that looks the same.
// A cell has the top of that look's hash, and below it the path's position plus 1.
constexpr size_t kKnownBits = 16;
constexpr uint64_t kPathMask = 0xffff;
constexpr uint64_t kNoPathMark = kPathMask;
static_assert(sizeof(stage::Stage::paths.rows) / sizeof(stage::Path) < kNoPathMark);
uint64_t* known_paths;

uint32_t ListOnStage(const ledger::Module& module) {
  const std::string_view path = PathOf(module);
  uint64_t key = 0;
  for (const char letter : path) key = Mix(key, AsWord(letter));
  for (const uint8_t byte : module.build_id) key = Mix(key, byte);
  return FindOrAddRow(shared_stage->modules, key, [&](stage::Module& row) {
    std::copy_n(path.data(), std::min(path.size(), sizeof(row.path) - 1), row.path);
    std::ranges::copy(module.build_id, row.build_id);
    row.build_id_size = module.build_id_size;
  });
}

uint32_t ResolvedModule(const ledger::Module& module) {
  const uint32_t row = ListOnStage(module);
  if (row == stage::kNoRow || shared_stage->has_places == 0) return row;
  const uint32_t& is_resolved = shared_stage->modules.rows[row].is_resolved;
  if (Load(is_resolved) == 0) RingBell();
  AwaitMonitor(is_resolved, 0);
  return row;
}

uint32_t PlacesAround(stage::Frame frame) {
  uint32_t places = 0;
  const auto& ranges = shared_stage->ranges;
  for (const stage::Range& range : std::span(ranges.rows, Load(ranges.count))) {
    if (range.module == frame.module && frame.offset >= range.begin && frame.offset < range.end)
      places |= 1U << range.place;
  }
  return places;
}

struct Walk {
  uint64_t first_pc;
  size_t depth = 0;
  uint64_t pcs[stage::kMaxFrames];
};

_Unwind_Reason_Code TakeFrame(_Unwind_Context* context, void* raw_walk) {
  auto& walk = *static_cast<Walk*>(raw_walk);
  const uint64_t pc = WithoutSignature(_Unwind_GetIP(context));
  if (walk.depth > 0 || pc == walk.first_pc) walk.pcs[walk.depth++] = pc;
  return walk.depth < stage::kMaxFrames ? _URC_NO_REASON : _URC_END_OF_STACK;
}

WG_NOINLINE uint32_t UnwindPath(const Recording& recording, stage::Point point,
                                const Caller& caller) {
  Walk walk{WithoutSignature(caller.pc)};
  if (point.kind != PointKind::kExit) {
    // The unwinder has a lock of its own, which its caller may hold.
    if (IsInLibrary(recording, caller.pc, "/libgcc_s.")) return stage::kNoRow;
    _Unwind_Backtrace(TakeFrame, &walk);
  }
  stage::Path path{.point = point};
  uint64_t key = Mix(AsWord(point.kind), point.held);
  for (const uint64_t pc : std::span(walk.pcs, walk.depth)) {
    const ledger::Module* module = ModuleOf(recording, pc);
    const uint32_t row = module != nullptr ? ResolvedModule(*module) : stage::kNoRow;
    if (row == stage::kNoRow) continue;
    const stage::Frame frame{.offset = WithoutSignature(pc - 1 - module->bias) & 0xffff'ffff'ffff,
                             .module = row & 0xffff};
    path.frames[path.depth++] = frame;
    path.point.places |= PlacesAround(frame);
    key = Mix(key, __builtin_bit_cast(uint64_t, frame));
  }
  return FindOrAddRow(shared_stage->paths, key, [&](stage::Path& row) { row = path; });
}

// Frame pointers skip a library's frames and the call into them, which these words have. Stale ones
// among them only cost another unwinding.
uint64_t HashNearbyCode(const Recording& recording, uint64_t sp) {
  constexpr uint64_t kWords = 24;
  const uint64_t span = Load(recording.slot().stack_span);
  const uint64_t offset = sp - recording.slot().stack_low;
  const uint64_t count = offset < span ? std::min(kWords, (span - offset) / sizeof(uint64_t)) : 0;
  uint64_t hash = 0;
  for (const uint64_t word : std::span(At<const uint64_t>(sp), count)) {
    const uint64_t pc = WithoutSignature(word);
    if (pc - recording.slot().stack_low >= span && IsCode(pc)) hash = Mix(hash, pc);
  }
  return hash;
}

}  // namespace

void ResetPaths() {
  constexpr size_t kSize = sizeof(uint64_t) << kKnownBits;
  if (known_paths != nullptr) Sys(SYS_munmap, known_paths, kSize);
  known_paths = static_cast<uint64_t*>(MapPrivate(kSize));
}

void AnnounceModules() {
  if (shared_stage->has_places == 0) return;
  const auto for_each = [](auto visit) {
    for (uint64_t at = Load(LedgerRoot().modules); at != 0; at = At<ledger::Module>(at)->next)
      visit(*At<ledger::Module>(at));
  };
  for_each(ListOnStage);
  for_each(ResolvedModule);
}

uint32_t PathOfCall(const Recording& recording, PointKind kind, uint8_t held,
                    const Caller& caller) {
  if (known_paths == nullptr) return stage::kNoRow;
  const uint64_t look =
      Mix(Mix(HashLiveSite(recording, SiteOf(recording, caller)), AsWord(kind) << 8 | held),
          HashNearbyCode(recording, caller.sp));
  uint64_t& cell = known_paths[look >> (64 - kKnownBits)];
  const uint64_t tag = look << kKnownBits;
  uint64_t known = Load(cell);
  if ((known & ~kPathMask) != tag || known == 0) {
    const uint32_t path = UnwindPath(recording, {.kind = kind, .held = held}, caller);
    Store(cell, known = tag | (path == stage::kNoRow ? kNoPathMark : path + 1));
  }
  const auto mark = static_cast<uint32_t>(known & kPathMask);
  return mark == kNoPathMark ? stage::kNoRow : mark - 1;
}

}  // namespace waitgraph::shim
