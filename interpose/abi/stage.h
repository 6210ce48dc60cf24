// The stage: what a steered process tree shares with its monitor, as one System V segment.
//
// The monitor writes the holds, finds the code of their places, and decides when a held thread goes
// on. The shim sits down at a hold, and records where threads have been. A stage lasts for one run
// and is never saved, so it has no version.
#pragma once

#include <cstddef>
#include <cstdint>

#include "interpose/abi/points.h"

namespace waitgraph::stage {

inline constexpr uint32_t kNoRow = UINT32_MAX;
inline constexpr size_t kMaxHolds = 8;
inline constexpr size_t kMaxPlaces = 32;
inline constexpr size_t kMaxFrames = 24;
inline constexpr uint32_t kMainLineage = 1;

// Rows are only ever added. `count` passes the capacity once some have found no room.
template <typename Row, size_t kCapacity>
struct List {
  uint32_t count;
  Row rows[kCapacity];
};

// A list whose rows are found by their `key`. Two threads may add the same one.
template <typename Row, size_t kCapacity>
struct Table : List<Row, kCapacity> {
  uint32_t cells[2 * kCapacity];  // A row's position plus 1, or 0.
};

// --- The holds ---

struct Point {
  uint32_t places;  // A path must have a frame in each of these.
  PointKind kind;
  uint8_t held;  // How many locks the thread has.
};

// One thread at a time sits at a hold, and others pass it meanwhile.
enum Seat : uint32_t { kFree, kBeingTaken, kTaken, kReleased };

struct Hold {
  Point at;
  Point awaited;  // Which another thread is to pass, if `has_awaited`.
  uint32_t has_awaited;
  uint32_t lineage;  // Of the only thread that it is for, or 0.
  uint32_t from;     // A thread passes it this many times, less one, before it is held.
  uint32_t repeats;

  uint32_t is_reached;  // By any thread, whether or not it was held.
  uint32_t is_spent;
  uint32_t has_passed;  // Since the seat was taken.
  Seat seat;            // A futex.
  int32_t pid;
  int32_t tid;
  int32_t family;  // The process that ran exec, which `pid` may be a fork of.
};

// A file that some process has loaded.
struct Module {
  uint64_t key;
  uint32_t is_resolved;  // A futex. The ranges of its places are listed.
  uint32_t build_id_size;
  uint8_t build_id[32];
  char path[976];
};

// Code that belongs to a place, by the file's own addresses.
struct Range {
  uint64_t begin;
  uint64_t end;
  uint32_t module;
  uint32_t place;
};

// --- Where threads have been ---

struct Frame {
  uint64_t offset : 48;
  uint64_t module : 16;
};

// A point as it is reached through one stack.
struct Path {
  uint64_t key;
  Point point;  // With every place that it has a frame in.
  uint32_t depth;
  Frame frames[kMaxFrames];
};

// A stretch of one process's life, during which it printed nothing.
struct Scene {
  int32_t pid;
  int64_t output_size;  // Of its stdout, or negative if that is no file.
  char test[256];       // The monitor writes what CTest calls the process.
};

struct Thread {
  uint32_t lineage;  // Which child it is of which thread. That recurs from run to run.
  int32_t pid;
  int32_t tid;
  char name[16];
};

// One thread's passes along one path, in one scene.
struct Sighting {
  uint64_t key;
  uint32_t path;
  uint32_t thread;
  uint32_t scene;
  uint32_t section;  // The path on which it took the outermost of its locks, or kNoRow.
  uint64_t object;   // The first.
  uint64_t first_us;
  uint64_t last_us;
  uint32_t count;
  uint32_t has_other_objects;
};

// The first time that a thread went for one lock while it held another.
struct Nesting {
  uint64_t key;
  uint64_t outer_lock;
  uint64_t inner_lock;
  uint32_t outer;  // Sightings, with their counts at the time.
  uint32_t inner;
  uint32_t outer_count;
  uint32_t inner_count;
  uint32_t outer_turn;  // How often it had gone for any lock at that depth.
  uint32_t inner_turn;
  uint64_t time_us;
};

struct Event {
  enum Type : uint16_t { kNone, kPasses, kSits, kRises };

  uint32_t sighting;
  uint16_t hold;
  Type type;
};

struct Stage {
  uint32_t bell;  // A futex, on which the monitor sleeps.
  uint32_t hold_count;
  uint32_t has_places;
  uint32_t follows_output;  // If not, a process has one scene.
  char variable[512];       // For the environment, unless empty.
  // After the recipe's comes one at which an exit waits for the threads that are held.
  Hold holds[kMaxHolds + 1];
  List<Range, 8192> ranges;
  Table<Module, 4096> modules;
  Table<Path, 32768> paths;
  List<Scene, 16384> scenes;
  List<Thread, 65536> threads;
  Table<Sighting, 262144> sightings;
  Table<Nesting, 65536> nestings;
  List<Event, 262144> events;  // Only if there are holds.
};

}  // namespace waitgraph::stage
