// The --publish option: what the watched tree tells other hosts, and when.
#pragma once

#include <deque>
#include <map>

#include "libwaitgraph/monitor/database.h"
#include "libwaitgraph/monitor/hang_watch.h"
#include "libwaitgraph/monitor/stack_cache.h"
#include "libwaitgraph/process/sampler.h"
#include "libwaitgraph/remote/publisher.h"

namespace waitgraph {

class Publishing {
 public:
  Publishing(const RedisUrl& url, Reporter& reporter, const WatchedProcesses& watched,
             const Database& database)
      : publisher_(url), reporter_(reporter), watched_(watched), database_(database) {}

  Clock::time_point next_turn() const { return next_turn_; }
  void TakeTurn();

  // Its orders stay published. Call while its ledger is still there.
  void Retire(const WatchedProcess& process);

  // Tells the cluster that this host has ended, and not just gone silent.
  void Finish();

 private:
  struct Orders {
    uint64_t event_count = 0;
    Snapshot snapshot;
  };

  Snapshot CurrentWaits();
  void UpdateOrders(const WatchedProcess& process);
  void OfferOrders();

  Publisher publisher_;
  Reporter& reporter_;
  const WatchedProcesses& watched_;
  const Database& database_;
  Sampler sampler_;
  StackCache stacks_;
  std::map<pid_t, Orders> orders_;
  std::deque<Snapshot> retired_orders_;
  bool has_new_orders_ = false;
  Clock::time_point next_turn_ = Clock::now();
  Clock::time_point next_orders_;
};

}  // namespace waitgraph
