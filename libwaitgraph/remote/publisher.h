// Keeps a monitor's two keys in Redis, from a thread of its own so that Redis can delay nothing.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "libwaitgraph/model/snapshot.h"
#include "libwaitgraph/remote/redis_url.h"

namespace waitgraph {

class Publisher {
 public:
  explicit Publisher(const RedisUrl& url);
  ~Publisher();
  Publisher(const Publisher&) = delete;
  Publisher& operator=(const Publisher&) = delete;

  // Each replaces what has not been sent yet. Orders go out with the next waits.
  void OfferWaits(Snapshot waits, bool has_ended);
  void OfferOrders(Snapshot exchanges);

  // Waits a bounded time for what was offered to be sent.
  void Flush();

  // A sentence, if something has failed since the last call.
  std::optional<std::string> TakeProblem();

 private:
  struct Shared;

  static void Serve(Shared& shared);

  std::shared_ptr<Shared> shared_;
};

}  // namespace waitgraph
