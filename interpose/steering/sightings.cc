#include "interpose/steering/sightings.h"

#include <unistd.h>

#include <algorithm>

#include "interpose/core/threads.h"
#include "interpose/platform/sys.h"
#include "interpose/steering/stage.h"

namespace waitgraph::shim {
namespace {

using stage::kNoRow;

uint32_t current_scene;
int32_t scene_pid;

void BeginScene(int64_t output_size) {
  const uint32_t row = AddRow(shared_stage->scenes);
  if (row == kNoRow) return;
  shared_stage->scenes.rows[row].pid = scene_pid;
  shared_stage->scenes.rows[row].output_size = output_size;
  Store(current_scene, row);
}

// `held` is how many locks the thread has as it goes for this one.
void NoteNestings(Itinerary& itinerary, size_t held, Itinerary::Taken inner, uint64_t now_us) {
  if (held >= std::size(itinerary.taken)) return;
  inner.turn = itinerary.taken[held].turn + 1;
  itinerary.taken[held] = inner;
  for (const Itinerary::Taken& outer : std::span(itinerary.taken, held)) {
    if (outer.lock == 0) continue;
    const uint64_t key = Mix(Mix(Mix(0, itinerary.thread), outer.lock), inner.lock);
    FindOrAddRow(shared_stage->nestings, key, [&](stage::Nesting& row) {
      row = {0,           outer.lock,  inner.lock, outer.sighting, inner.sighting,
             outer.count, inner.count, outer.turn, inner.turn,     now_us};
    });
  }
}

}  // namespace

void ResetScenes() {
  const int64_t inherited = scene_pid != 0 && current_scene != kNoRow
                                ? shared_stage->scenes.rows[current_scene].output_size
                                : -1;
  scene_pid = OwnPid();
  current_scene = kNoRow;
  BeginScene(inherited);
}

void BeginItinerary(const Recording& recording, Itinerary& itinerary, uint32_t lineage) {
  itinerary = {.thread = AddRow(shared_stage->threads)};
  if (itinerary.thread == kNoRow) return;
  shared_stage->threads.rows[itinerary.thread] = {lineage, scene_pid, recording.thread().tid};
}

void FollowOutput(const Recording& recording) {
  const stage::Stage& stage = *shared_stage;
  // Each scene takes new sightings, so one that prints all the time could use them up.
  if (stage.follows_output == 0 || recording.thread().tid != scene_pid || current_scene == kNoRow ||
      Load(stage.sightings.count) > std::size(stage.sightings.rows) / 2) {
    return;
  }
  const long size = Sys(SYS_lseek, STDOUT_FILENO, 0, SEEK_CUR);
  if (size >= 0 && size != stage.scenes.rows[current_scene].output_size) BeginScene(size);
}

uint32_t NoteSighting(const Recording& recording, Itinerary& itinerary, uint32_t path,
                      uint64_t object) {
  const uint32_t scene = Load(current_scene);
  if (scene == kNoRow || itinerary.thread == kNoRow) return kNoRow;
  auto& sightings = shared_stage->sightings;
  const stage::Point point = shared_stage->paths.rows[path].point;
  const uint64_t now_us = NowUs();
  const uint64_t key = Mix(Mix(Mix(0, path), itinerary.thread), scene);
  const uint32_t row = FindOrAddRow(sightings, key, [&](stage::Sighting& first) {
    const Itinerary::Taken& outermost = itinerary.taken[0];
    const bool has_section = point.held > 0 && outermost.lock != 0;
    first = {.path = path,
             .thread = itinerary.thread,
             .scene = scene,
             .section = has_section ? sightings.rows[outermost.sighting].path : kNoRow,
             .object = object,
             .first_us = now_us};
    std::ranges::copy(RefreshOwnName(recording).name,
                      shared_stage->threads.rows[itinerary.thread].name);
  });
  if (row == kNoRow) return row;
  stage::Sighting& sighting = sightings.rows[row];
  ++sighting.count;
  sighting.last_us = now_us;
  if (sighting.object != object) sighting.has_other_objects = 1;
  if (point.kind == PointKind::kLock)
    NoteNestings(itinerary, point.held, {object, row, sighting.count}, now_us);
  return row;
}

void NoteEvent(stage::Event event) {
  if (shared_stage->hold_count == 0 || event.sighting == kNoRow) return;
  const uint32_t row = AddRow(shared_stage->events);
  if (row != kNoRow) shared_stage->events.rows[row] = event;
}

}  // namespace waitgraph::shim
