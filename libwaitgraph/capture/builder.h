// Gives each thread and resource one id, whichever decoders come across it.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <tuple>
#include <vector>

#include "libwaitgraph/capture/capture.h"
#include "libwaitgraph/capture/recorded_kind.h"

namespace waitgraph {

// A thread of a target.
struct Subject {
  ProcessId process{};
  ActorId actor{};
  Target& target;
  const ThreadState& thread;
};

// Where an object is: an address in one process, or an offset in a file that several have mapped.
struct Place {
  uint64_t device = 0;
  uint64_t file_or_process = 0;
  uint64_t offset = 0;

  bool operator==(const Place&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Place& place) {
    return Hash::combine(std::move(hash), place.device, place.file_or_process, place.offset);
  }
};

class CaptureBuilder {
 public:
  explicit CaptureBuilder(std::vector<std::shared_ptr<Target>> targets);

  Capture Take() { return std::move(capture_); }

  Snapshot& snapshot() { return capture_.snapshot; }
  const std::vector<Subject>& subjects() const { return subjects_; }
  const std::vector<ProcessId>& target_ids() const { return target_ids_; }
  Target& target(ProcessId process) const { return *capture_.targets[Index(process)]; }

  // Null for an actor that is not a thread of a target.
  const Subject* SubjectOf(ActorId actor) const;

  std::optional<ActorId> LiveThread(ProcessId process, pid_t inner_tid) const;
  std::optional<ActorId> ThreadWithSerial(ProcessId process, uint32_t serial) const;

  // The thread's actor, which is a new one that has exited if its slot is gone.
  ActorId RecordedThread(ProcessId process, const ledger::ThreadName& name);
  ActorId AddGoneThread(ProcessId process, pid_t tid, Activity activity);

  // It can go on if any of its threads can, or if it is not among the targets.
  ActorId ProcessActor(Machine& machine, pid_t pid);

  Place PlaceOf(ProcessId process, Address address, bool is_process_shared) const;

  struct Found {
    ResourceId id;
    bool is_new;
  };
  Found ResourceAt(ProcessId process, ResourceKind kind, Address address, const Place& place,
                   uint32_t generation = 0);
  Found ResourceAt(ProcessId process, ResourceKind kind, Address address, uint32_t generation = 0) {
    return ResourceAt(process, kind, address, PlaceOf(process, address, false), generation);
  }
  Resource& operator[](ResourceId id) { return snapshot().resources[id]; }
  Actor& operator[](ActorId id) { return snapshot().actors[id]; }

  // One that all targets share. Its address means something only within `scope`.
  ResourceId GlobalResource(ProcessId process, ResourceKind kind, Address address,
                            std::string_view scope = "");

  // The resource that is the exit of `thread`.
  ResourceId ExitOf(ActorId thread);

  // For a kind that needs only the process. It is listed once, however often it is noted.
  void NoteBlindSpot(BlindSpotKind kind, ProcessId process);

  StackId AddStack(StackSource source);
  std::optional<StackId> SavedStack(ProcessId process, uint32_t site_id,
                                    bool stands_for_many = false);

 private:
  void AddTarget(ProcessId process);

  Capture capture_;
  std::vector<ProcessId> target_ids_;
  std::vector<Subject> subjects_;  // By ActorId: they are the first actors.
  absl::flat_hash_map<std::pair<ProcessId, pid_t>, ActorId> by_inner_tid_;
  absl::flat_hash_map<std::pair<ProcessId, uint32_t>, ActorId> by_serial_;
  absl::flat_hash_map<pid_t, ActorId> process_actors_;
  absl::flat_hash_map<std::tuple<ResourceKind, Place, uint32_t>, ResourceId> resources_;
  absl::flat_hash_map<std::pair<ProcessId, uint32_t>, StackId> saved_stacks_;
};

}  // namespace waitgraph
