#include "tests/unit/capture/looks.h"

#include <algorithm>
#include <stdexcept>

#include "libwaitgraph/analysis/hangs/stuck.h"
#include "libwaitgraph/capture/sampler.h"

namespace waitgraph::test {
namespace {

std::string HolderText(const Actor& holder) {
  std::string text =
      (holder.kind == ActorKind::kProcess ? "process " : "") + std::to_string(holder.tid);
  if (holder.activity == Activity::kExited) text += " (exited)";
  if (holder.activity == Activity::kLostInFork) text += " (lost in fork)";
  return text;
}

}  // namespace

std::vector<std::shared_ptr<Target>> FakeProcessTest::LookTwice(const std::vector<pid_t>& pids) {
  Sampler sampler(machine_);
  for (const pid_t pid : pids) EXPECT_TRUE(sampler.Look(pid).ok());
  machine_.Advance(std::chrono::milliseconds(25));
  std::vector<std::shared_ptr<Target>> targets;
  targets.reserve(pids.size());
  for (const pid_t pid : pids) targets.push_back(sampler.Look(pid).value());
  return targets;
}

const Actor& ThreadIn(const Snapshot& snapshot, pid_t tid) {
  for (const Actor& actor : snapshot.actors.rows) {
    if (actor.kind == ActorKind::kThread && actor.tid == tid) return actor;
  }
  throw std::out_of_range("the snapshot has no thread " + std::to_string(tid));
}

const Resource& AwaitedBy(const Snapshot& snapshot, pid_t tid) {
  return snapshot.resources[ThreadIn(snapshot, tid).waits.at(0).resource];
}

std::string WaitsOf(const Snapshot& snapshot, pid_t tid) {
  std::string text;
  for (const Wait& wait : ThreadIn(snapshot, tid).waits) {
    const Resource& resource = snapshot.resources[wait.resource];
    if (!text.empty()) text += ", ";
    text += std::ranges::find(kResourceKinds, resource.kind, &ResourceKindRow::value)->name;
    if (wait.is_shared) text += " (read)";
    if (wait.patience != Patience::kForever) text += " (timed)";
    if (wait.confidence == Confidence::kInferred) text += " (inferred)";
    const char* joint = " of ";
    for (const Hold& hold : resource.holds) {
      text += std::exchange(joint, resource.need == Need::kAny ? " or " : " and ");
      text += HolderText(snapshot.actors[hold.actor]);
    }
  }
  return text;
}

bool HasProvenHang(const Snapshot& snapshot) {
  const std::vector<Finding> findings = FindStuck(snapshot);
  return findings.size() == 1 && findings.front().confidence == Confidence::kProven;
}

}  // namespace waitgraph::test
