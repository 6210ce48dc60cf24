// A thread that talks to a server, so that the server can delay nothing else. It is detached, and
// may outlive its owner, since nothing can interrupt a lookup of a name.
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>

#include "libwaitgraph/model/blind_spot.h"

namespace waitgraph {

class DetachedWorker {
 public:
  // What the thread and its owner share. Each kind of worker adds its own part.
  struct Job {
    virtual ~Job() = default;

    // Runs on the thread, and returns soon after `is_closed` is set.
    virtual void Serve() = 0;

    std::mutex mu;
    std::condition_variable changed;
    std::optional<BlindSpot> problem;
    bool is_closed = false;
  };

  explicit DetachedWorker(std::shared_ptr<Job> job);
  ~DetachedWorker();
  DetachedWorker(const DetachedWorker&) = delete;
  DetachedWorker& operator=(const DetachedWorker&) = delete;

  std::optional<BlindSpot> TakeProblem();

 private:
  std::shared_ptr<Job> job_;
};

}  // namespace waitgraph
