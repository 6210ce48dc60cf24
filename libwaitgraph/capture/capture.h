// A snapshot whose stacks and names are not worked out yet. That is slow and may stop threads, so
// it is done only when there is something to report.
#pragma once

#include <memory>
#include <variant>
#include <vector>

#include "libwaitgraph/capture/target.h"
#include "libwaitgraph/model/database.h"
#include "libwaitgraph/model/order_history.h"
#include "libwaitgraph/model/snapshot.h"

namespace waitgraph {

struct StackSource {
  struct Thread {
    size_t index;  // In the target's threads.
  };
  struct Interpreted {
    std::vector<Frame> frames;
  };
  struct Held {
    ledger::Site site;
    size_t holder;
  };
  struct SavedSite {
    uint32_t id;
    bool stands_for_many;
    bool is_from_other_thread = false;
    Address task{};  // The handle of the task that is suspended there now, if one is.
  };
  struct Unwound {
    std::vector<Address> pcs;
  };

  ProcessId process{};
  std::variant<Thread, Interpreted, Held, ledger::Site, SavedSite, Unwound> origin;
};

// From a site's id in the ledger, with its marks.
inline StackSource::SavedSite SavedSiteFrom(uint32_t marked) {
  return {.id = marked & ~(ledger::kRepeatedSite | ledger::kOtherThreadsSite),
          .stands_for_many = (marked & ledger::kRepeatedSite) != 0,
          .is_from_other_thread = (marked & ledger::kOtherThreadsSite) != 0};
}

struct Capture {
  Snapshot snapshot;                             // Its stacks are empty.
  std::vector<StackSource> stack_sources;        // By StackId.
  std::vector<std::shared_ptr<Target>> targets;  // By ProcessId. Null for a process not looked at.
};

// A declared wait counts once it is this old, since its reply may be on the way.
inline constexpr uint64_t kSettledClaimUs = 150'000;

class OrderCollector;

struct CaptureOptions {
  bool waits = true;
  bool history = false;
  bool objects = false;  // The timelines of tracked objects, as they are now.
  // Search every process on the machine for the other ends of pipes, sockets and file locks, and
  // read the callers of futex waits even where that could tell only what they are called.
  bool is_thorough = true;
  bool searches_machine = true;  // If not, a thorough capture reads only its targets.
  const DatabaseSessions* sessions = nullptr;
  // The lock orders of the one target, and the cycles among them.
  const OrderCollector* orders = nullptr;
  OrderSearchResult order_cycles;
};

Capture BuildCapture(std::vector<std::shared_ptr<Target>> targets, const CaptureOptions& options);

struct ResolveOptions {
  bool may_stop = true;  // Briefly, and only threads whose stacks cannot be had otherwise.
  bool runtime_lines = false;
  bool source_names = true;  // Of resources. It takes the types and variables of many frames.
};

// Unwinds the stacks and names the resources.
Snapshot Resolve(Capture capture, const ResolveOptions& options);

}  // namespace waitgraph
