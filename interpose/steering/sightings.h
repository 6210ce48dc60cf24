// Records on the stage where each thread has been, for the search to choose its holds from.
#pragma once

#include "interpose/abi/stage.h"
#include "interpose/core/recording.h"

namespace waitgraph::shim {

// What one thread's sightings need.
struct Itinerary {
  // The lock that it last went for while it held that many.
  struct Taken {
    uint64_t lock;
    uint32_t sighting;
    uint32_t count;
    uint32_t turn;  // How many it has gone for at that depth.
  };

  uint32_t thread;  // Its row on the stage.
  Taken taken[6];
};

// For a new process.
void ResetScenes();

void BeginItinerary(const Recording& recording, Itinerary& itinerary, uint32_t lineage);

// Begins a scene if the process has printed something, as a test runner does before each case.
void FollowOutput(const Recording& recording);

// Returns the sighting's position, or kNoRow.
uint32_t NoteSighting(const Recording& recording, Itinerary& itinerary, uint32_t path,
                      uint64_t object);

void NoteEvent(stage::Event event);

}  // namespace waitgraph::shim
