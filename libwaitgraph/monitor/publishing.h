// The --publish option: when the watched tree tells other hosts of its waits and its orders.
#pragma once

#include "libwaitgraph/capture/sampler.h"
#include "libwaitgraph/diagnose/database.h"
#include "libwaitgraph/diagnose/excerpts.h"
#include "libwaitgraph/diagnose/reporter.h"
#include "libwaitgraph/monitor/clock.h"
#include "libwaitgraph/monitor/watched_process.h"
#include "libwaitgraph/process/live_machine.h"
#include "libwaitgraph/remote/publisher.h"

namespace waitgraph {

class Publishing {
 public:
  Publishing(const Clock& clock, const RedisUrl& url, Reporter& reporter,
             const WatchedProcesses& watched, const Database& database)
      : clock_(clock),
        publisher_(url),
        reporter_(reporter),
        watched_(watched),
        database_(database) {}

  Instant next_turn() const { return next_turn_; }
  void TakeTurn();

  // Its orders stay published. Call while its ledger is still there.
  void Retire(const WatchedProcess& process);

  // Tells the cluster that this host has ended, and not just gone silent.
  void Finish();

 private:
  Snapshot CurrentWaits();
  void UpdateOrders(const WatchedProcess& process);
  void OfferOrders();

  const Clock& clock_;
  Publisher publisher_;
  Reporter& reporter_;
  const WatchedProcesses& watched_;
  const Database& database_;
  Sampler sampler_{ThisMachine()};
  Excerpts excerpts_;
  Instant next_turn_ = clock_.Now();
  Instant next_orders_;
};

}  // namespace waitgraph
