#include "interpose/steering/steering.h"

#include <pthread.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <span>

#include "interpose/core/feature_state.h"
#include "interpose/core/holds.h"
#include "interpose/platform/libc.h"
#include "interpose/steering/allocations.h"
#include "interpose/steering/paths.h"
#include "interpose/steering/sightings.h"
#include "interpose/steering/stage.h"

namespace waitgraph::shim {
namespace {

using stage::kNoRow;

constexpr uint32_t kForkedLineage = 2;
constexpr uint32_t kForeignLineage = 3;

struct Steered {
  uint32_t lineage;  // Its creator sets these two.
  uint32_t start_path;
  uint32_t children;
  uint32_t passes[stage::kMaxHolds];
  bool is_seated;
  Itinerary itinerary;
};

// What a thread is to sit out, once its Recording is closed.
struct Sitting {
  stage::Hold* hold = nullptr;
  uint32_t sighting = kNoRow;
  Steered* thread = nullptr;
};

constinit PerSlot<Steered> steered_threads;
int32_t steered_pid;
int32_t family;
bool has_company;  // The process has started a thread.

std::span<stage::Hold> RecipeHolds() { return {shared_stage->holds, shared_stage->hold_count}; }

bool IsAt(stage::Point wanted, stage::Point reached) {
  return wanted.kind == reached.kind && wanted.held == reached.held &&
         (wanted.places & ~reached.places) == 0;
}

bool TakeSeat(stage::Hold& hold) {
  if (Load(hold.is_spent) != 0 || !CompareAndSwap(hold.seat, stage::kFree, stage::kBeingTaken))
    return false;
  hold.pid = steered_pid;
  hold.tid = thread_state.tid;
  hold.family = family;
  Store(hold.has_passed, 0);
  if (hold.repeats == 0) Store(hold.is_spent, 1);
  return true;
}

// The first that is due and free, with its seat taken.
stage::Hold* ChooseHold(Steered& thread, stage::Point point) {
  stage::Hold* chosen = nullptr;
  uint32_t* passes = thread.passes;
  for (stage::Hold& hold : RecipeHolds()) {
    uint32_t& count = *passes++;
    if (hold.has_awaited != 0 && IsAt(hold.awaited, point)) Store(hold.has_passed, 1);
    if (!IsAt(hold.at, point)) continue;
    if (Load(hold.is_reached) == 0) Store(hold.is_reached, 1);
    const bool is_due =
        ++count >= hold.from && (hold.lineage == 0 || hold.lineage == thread.lineage);
    if (chosen == nullptr && is_due && TakeSeat(hold)) chosen = &hold;
  }
  return chosen;
}

Sitting PassPoint(const ReachedPoint& point, const Caller& caller) {
  const Recording recording;
  if (!recording) return {};
  Steered& thread = steered_threads.Of(recording.slot());
  if (thread.is_seated || (point.kind == PointKind::kAllocate && !Load(has_company))) return {};
  if (point.kind != PointKind::kAllocate) FollowOutput(recording);
  const auto held = static_cast<uint8_t>(
      std::min<ptrdiff_t>(std::ranges::count_if(CurrentHolds(recording), CountsAsHeld), UINT8_MAX));
  const uint32_t path = point.kind == PointKind::kStart
                            ? thread.start_path
                            : PathOfCall(recording, point.kind, held, caller);
  if (path == kNoRow) return {};
  const uint32_t sighting = NoteSighting(recording, thread.itinerary, path, point.object);
  NoteEvent({.sighting = sighting, .type = stage::Event::kPasses});
  return {ChooseHold(thread, shared_stage->paths.rows[path].point), sighting, &thread};
}

void SitOut(stage::Hold& hold, uint32_t sighting) {
  const auto number = static_cast<uint16_t>(&hold - shared_stage->holds);
  NoteEvent({sighting, number, stage::Event::kSits});
  Store(hold.seat, stage::kTaken);
  RingBell();
  AwaitMonitor(reinterpret_cast<const uint32_t&>(hold.seat), stage::kTaken);
  NoteEvent({sighting, number, stage::Event::kRises});
  Store(hold.seat, stage::kFree);
}

// A program's own constructors come after this one, and so do the threads that they start.
__attribute__((constructor)) void StartSteering() {
  if (const Recording recording; !recording || shared_stage == nullptr) return;
  if (shared_stage->variable[0] != '\0') putenv(shared_stage->variable);
  MakeAllocationsPoints();
}

}  // namespace

void ResetSteering() {
  AttachStage();
  if (shared_stage == nullptr) return;
  steered_threads.Reserve();
  steered_pid = OwnPid();
  if (family == 0) family = steered_pid;
  has_company = false;
  ResetPaths();
  ResetScenes();
}

void PrepareSteeredThread(const Recording& recording, const ThreadSlot& child,
                          const Caller& caller) {
  if (shared_stage == nullptr) return;
  Steered& parent = steered_threads.Of(recording.slot());
  Store(has_company, true);
  FollowOutput(recording);
  const uint64_t hash = Mix(Mix(0, parent.lineage), ++parent.children);
  steered_threads.Of(child) = {.lineage = static_cast<uint32_t>(hash >> 40) + kForeignLineage + 1,
                               .start_path = PathOfCall(recording, PointKind::kStart, 0, caller)};
}

void StartSteeringThread(const Recording& recording) {
  if (shared_stage == nullptr) return;
  WatchLocks(recording);
  Steered& thread = steered_threads.Of(recording.slot());
  if (recording.thread().tid == steered_pid) {
    thread.lineage = family == steered_pid ? stage::kMainLineage : kForkedLineage;
    AnnounceModules();
  }
  if (thread.lineage == 0) thread.lineage = kForeignLineage;
  BeginItinerary(recording, thread.itinerary, thread.lineage);
}

void ForgetSteeredThread(const ThreadSlot& slot) {
  if (shared_stage != nullptr) steered_threads.Of(slot) = {};
}

void SteerAt(const ReachedPoint& point, const Caller& caller) {
  if (shared_stage == nullptr) return;
  const int saved_errno = errno;
  if (const Sitting sitting = PassPoint(point, caller); sitting.hold != nullptr) {
    // Letting go of a condition's mutex for a while is the same as getting it back late.
    const bool lends = point.mutex != nullptr && libc::IsPlain(point.mutex) &&
                       libc::OwnerOf(point.mutex) == thread_state.tid;
    sitting.thread->is_seated = true;
    if (lends) pthread_mutex_unlock(point.mutex);
    SitOut(*sitting.hold, sitting.sighting);
    if (lends) pthread_mutex_lock(point.mutex);
    sitting.thread->is_seated = false;
  }
  errno = saved_errno;
}

void SteerAtExit() {
  // The child of a vfork has its parent's memory.
  if (shared_stage == nullptr || OwnPid() != steered_pid) return;
  SteerAt({PointKind::kExit}, ThisCaller());
  const bool is_any_held = std::ranges::any_of(RecipeHolds(), [](const stage::Hold& hold) {
    return Load(hold.seat) != stage::kFree && hold.pid == steered_pid &&
           hold.tid != thread_state.tid;
  });
  stage::Hold& exit = shared_stage->holds[shared_stage->hold_count];
  if (is_any_held && TakeSeat(exit)) SitOut(exit, kNoRow);
}

}  // namespace waitgraph::shim
