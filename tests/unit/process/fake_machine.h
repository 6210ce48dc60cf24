// A machine of fake processes, whose clock moves only when a test moves it.
#pragma once

#include <map>
#include <memory>

#include "libwaitgraph/process/machine.h"
#include "tests/unit/process/fake_process.h"

namespace waitgraph::test {

class FakeMachine final : public Machine {
 public:
  // The result is valid until Exit.
  FakeProcess& Start(pid_t pid, const std::string& name, pid_t parent = 0);
  void Exit(pid_t pid) { processes_.erase(pid); }
  void Advance(Time::duration time) { now_ += time; }

  Time Now() override { return now_; }
  absl::StatusOr<std::unique_ptr<ProcessView>> Look(pid_t pid) override;
  std::optional<std::vector<pid_t>> ListProcesses() override;
  Horizon FindHorizon() override { return horizon; }
  std::optional<std::vector<pid_t>> ListChildren(pid_t pid) override;
  std::string NameOf(pid_t pid) override;
  std::optional<pid_t> ProcessOfThread(pid_t tid) override;
  std::optional<ThreadFacts> ReadThread(pid_t pid, pid_t tid) override;
  bool IsFrozen(pid_t pid) override { return Find(pid) != nullptr && Find(pid)->is_frozen; }
  bool SharePidNamespace(pid_t one, pid_t other) override;
  std::optional<pid_t> PidAsSeenBy(pid_t parent, pid_t child) override;
  std::unique_ptr<Descriptors> OpenDescriptors() override;

  Horizon horizon;
  bool reads_fdinfo = true;
  bool lists_children = true;
  mutable size_t reads = 0;  // Of descriptors' details, and of lists of children.

 private:
  class View;
  class Files;

  const FakeProcess* Find(pid_t pid) const;

  std::map<pid_t, std::shared_ptr<FakeProcess>> processes_;
  Time now_{std::chrono::hours(1)};
};

}  // namespace waitgraph::test
