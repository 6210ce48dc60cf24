// Not found is not the same as gone: whether a wait could be ended by a process that a search of
// the machine has missed.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "libwaitgraph/capture/target.h"
#include "libwaitgraph/capture/waits/open_files.h"

namespace waitgraph {

class UnseenEnds {
 public:
  // `files` are those of every process that could be listed.
  UnseenEnds(Machine& machine, Descriptors& descriptors, const OpenFiles& files)
      : machine_(machine), descriptors_(descriptors), files_(files) {}

  // Whether the other end of this pipe or socket may be open elsewhere than in `holders`.
  bool MayExistOf(Descriptor own, const std::set<pid_t>& holders);

  // Whether what these have open may also be in a descendant that we cannot read, or in flight.
  bool MayHaveComeFrom(const std::set<pid_t>& holders);

 private:
  struct QueueEnds {
    std::set<pid_t> processes;
    bool has_unknown = false;
  };

  bool MayHavePassedOn(pid_t pid);
  QueueEnds FindEndsOfQueuedFiles();

  Machine& machine_;
  Descriptors& descriptors_;
  const OpenFiles& files_;
  std::optional<QueueEnds> queue_ends_;
  std::map<pid_t, bool> may_have_passed_on_;
};

// Whether the thread that a lock in shared memory names may be another than the one that has that
// id in the waiter's PID namespace, or one that is hidden from us.
bool MayBeOwnedOutOfSight(const Target& waiter, Address lock, pid_t inner_tid);

// Whether the process has the same shared memory.
bool AlsoMaps(const ProcessView& process, const Mapping& shared);

}  // namespace waitgraph
