// Keeps a monitor's two keys in Redis, from a thread of its own so that Redis can delay nothing.
#pragma once

#include <memory>
#include <optional>

#include "libwaitgraph/model/snapshot.h"
#include "libwaitgraph/remote/detached_worker.h"
#include "libwaitgraph/remote/redis_url.h"

namespace waitgraph {

class Publisher {
 public:
  explicit Publisher(const RedisUrl& url);

  // Each replaces what has not been sent yet. Orders go out with the next waits.
  void OfferWaits(Snapshot waits, bool has_ended);
  void OfferOrders(Snapshot exchanges);

  // Waits a bounded time for what was offered to be sent.
  void Flush();

  // What has failed, if anything, since the last call.
  std::optional<BlindSpot> TakeProblem() { return worker_.TakeProblem(); }

 private:
  struct Job;

  std::shared_ptr<Job> job_;
  DetachedWorker worker_;
};

}  // namespace waitgraph
