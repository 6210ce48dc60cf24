// The machine on which live processes run: its clock, and how they are related.
#pragma once

#include <absl/status/statusor.h>
#include <sys/types.h>

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "libwaitgraph/process/descriptors.h"
#include "libwaitgraph/process/process_view.h"

namespace waitgraph {

// Which processes are missing from a machine's list.
struct Horizon {
  bool has_outer_namespace = false;  // We are in a container.
  bool hides_other_users = false;    // /proc is mounted with hidepid.
};

class Machine {
 public:
  using Time = std::chrono::steady_clock::time_point;

  Machine() = default;
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;
  virtual ~Machine() = default;

  // By the clock that the shim uses too.
  virtual Time Now() = 0;
  virtual void Pause(std::chrono::microseconds /*time*/) {}

  // Disturbs nothing. Unavailable means that it could not be read. Any other error means that there
  // is no such process, or that it has exited.
  virtual absl::StatusOr<std::unique_ptr<ProcessView>> Look(pid_t pid) = 0;

  // Null if they cannot be listed.
  virtual std::optional<std::vector<pid_t>> ListProcesses() = 0;
  virtual Horizon FindHorizon() = 0;
  virtual std::string NameOf(pid_t pid) = 0;

  // Null if some may be missing, with the reason in errno.
  virtual std::optional<std::vector<pid_t>> ListChildren(pid_t pid) = 0;

  // The same, for those to whom a failure is as good as none.
  std::vector<pid_t> ChildrenOf(pid_t pid) {
    return ListChildren(pid).value_or(std::vector<pid_t>());
  }

  // The process that a thread belongs to. A process is its own.
  virtual std::optional<pid_t> ProcessOfThread(pid_t tid) = 0;

  // Null once the thread is gone.
  virtual std::optional<ThreadFacts> ReadThread(pid_t pid, pid_t tid) = 0;

  // Of all its threads so far. Null if it cannot be read.
  virtual std::optional<std::chrono::nanoseconds> CpuTimeOf(pid_t /*pid*/) { return std::nullopt; }

  // By its cgroup. Its threads then seem to be asleep.
  virtual bool IsFrozen(pid_t pid) = 0;

  virtual bool SharePidNamespace(pid_t one, pid_t other) = 0;

  // The pid by which `parent` knows its child.
  virtual std::optional<pid_t> PidAsSeenBy(pid_t parent, pid_t child) = 0;

  virtual std::unique_ptr<Descriptors> OpenDescriptors() = 0;
};

// A time as the ledger has it.
inline uint64_t Microseconds(Machine::Time time) {
  const auto since_boot = time.time_since_epoch();
  return static_cast<uint64_t>(std::chrono::floor<std::chrono::microseconds>(since_boot).count());
}

}  // namespace waitgraph
