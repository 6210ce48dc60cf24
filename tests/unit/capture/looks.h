// Looks at fake processes as attach does, and puts what was found in a form that is easy to expect.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "libwaitgraph/capture/capture.h"
#include "tests/unit/process/fake_machine.h"

namespace waitgraph::test {

class FakeProcessTest : public testing::Test {
 protected:
  static constexpr pid_t kMain = 100;
  static constexpr pid_t kWorker = 101;

  FakeProcessTest() { process_.AddThread(kWorker, "worker"); }

  // The second of two looks, at which a thread that has not moved is settled.
  std::vector<std::shared_ptr<Target>> LookTwice(const std::vector<pid_t>& pids = {kMain});

  Snapshot Observe(const std::vector<pid_t>& pids = {kMain}, const CaptureOptions& options = {}) {
    return BuildCapture(LookTwice(pids), options).snapshot;
  }

  FakeMachine machine_;
  FakeProcess& process_ = machine_.Start(kMain, "bank");
};

const Actor& ThreadIn(const Snapshot& snapshot, pid_t tid);

// The resource of the thread's first wait.
const Resource& AwaitedBy(const Snapshot& snapshot, pid_t tid);

// Each wait's kind, marks and holders: "mutex of 101", "rwlock (read) of 7 (exited)",
// "pipe-data (inferred) of process 200 or process 300", or just "futex" with no holder.
std::string WaitsOf(const Snapshot& snapshot, pid_t tid);

// Whether the analysis finds just one thing, and calls that proven.
bool HasProvenHang(const Snapshot& snapshot);

}  // namespace waitgraph::test
