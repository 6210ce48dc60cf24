#include "libwaitgraph/analysis/services/service_orders.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <map>
#include <set>

#include "libwaitgraph/analysis/facts.h"
#include "libwaitgraph/util/strong_components.h"

namespace waitgraph {
namespace {

constexpr size_t kMaxCallDepth = 16;
constexpr size_t kMaxEdgesVisited = 10'000'000;

struct Order {
  const Incident* holder;  // A call, or `taker` itself.
  const HeldLock* held;
  const Incident* taker;
};

class OrderFinder {
 public:
  explicit OrderFinder(const Snapshot& snapshot) : snapshot_(snapshot) {
    for (const Incident& incident : snapshot.incidents) {
      for (const Trace& trace : incident.traces) NoteCall(incident, trace);
    }
    for (const Incident& incident : snapshot.incidents) {
      if (incident.kind != IncidentKind::kNamedAcquire || !incident.target ||
          !IsWhollyUnderstood(snapshot, incident))
        continue;
      AddOrders(incident, incident);
      for (const Incident* call : CallsAbove(incident)) AddOrders(*call, incident);
    }
  }

  std::vector<Finding> Find() {
    FindInversionsWithinClasses();
    std::map<Address, uint32_t> numbers;
    const auto number = [&](Address lock_class) {
      return numbers.try_emplace(lock_class, static_cast<uint32_t>(numbers.size())).first->second;
    };
    std::vector<std::pair<uint32_t, uint32_t>> edges;
    for (const Order& order : orders_) edges.emplace_back(number(From(order)), number(To(order)));
    const std::vector<uint32_t> component = StrongComponents(numbers.size(), edges);
    std::erase_if(orders_, [&](const Order& order) {
      return component[number(From(order))] != component[number(To(order))];
    });
    for (const Order& order : orders_) leaving_[From(order)].push_back(&order);
    for (const Order& order : orders_) AddFinding(ShortestCycle(order));
    return std::move(findings_);
  }

 private:
  struct Call {
    const Incident*
        incident;  // Null if calls at several places share the id, or one is not understood.
    std::optional<Address> served;
  };

  Address ClassOf(ResourceId lock) const { return snapshot_.resources[lock].address; }
  Address From(const Order& order) const { return ClassOf(order.held->lock); }
  Address To(const Order& order) const { return ClassOf(*order.taker->target); }

  // With an id that is passed on, nothing tells which services are downstream of the call.
  void NoteCall(const Incident& incident, const Trace& trace) {
    if (!trace.called || trace.called == trace.served) return;
    Call& known = calls_.try_emplace(*trace.called, Call{&incident, trace.served}).first->second;
    if (known.incident != &incident || !IsWhollyUnderstood(snapshot_, incident))
      known.incident = nullptr;
  }

  std::set<const Incident*> CallsAbove(const Incident& taker) const {
    std::set<const Incident*> calls;
    for (const Trace& trace : taker.traces) {
      std::optional<Address> request = trace.served;
      for (size_t depth = 0; request && depth < kMaxCallDepth; ++depth) {
        const auto call = calls_.find(*request);
        if (call == calls_.end() || call->second.incident == nullptr) break;
        calls.insert(call->second.incident);
        request = call->second.served;
      }
    }
    return calls;
  }

  void AddOrders(const Incident& holder, const Incident& taker) {
    for (const HeldLock& held : holder.held) {
      const Order order{&holder, &held, &taker};
      if (snapshot_.resources[held.lock].kind != ResourceKind::kNamedLock) continue;
      if (From(order) != To(order)) {
        orders_.push_back(order);
      } else if (&holder == &taker) {
        within_classes_.push_back(order);
      }
    }
  }

  // A lock with no class but its own name is the same lock every time.
  bool ShareGate(const Order& one, const Order& other) const {
    const auto holds = [&](const Incident& incident, const HeldLock& gate) {
      return std::ranges::any_of(incident.held, [&](const HeldLock& held) {
        return ClassOf(held.lock) == ClassOf(gate.lock) && !(held.is_shared && gate.is_shared);
      });
    };
    const auto is_gate = [&](const HeldLock& gate) {
      const Resource& lock = snapshot_.resources[gate.lock];
      return lock.kind == ResourceKind::kNamedLock && lock.name == lock.detail &&
             (holds(*other.holder, gate) || holds(*other.taker, gate));
    };
    return std::ranges::any_of(one.holder->held, is_gate) ||
           std::ranges::any_of(one.taker->held, is_gate);
  }

  bool CanBlock(const Order& waiter, const Order& holder) const {
    return !(waiter.taker->is_shared && holder.held->is_shared) && !ShareGate(waiter, holder);
  }

  void FindInversionsWithinClasses() {
    absl::flat_hash_map<uint64_t, const Order*> seen;
    for (const Order& order : within_classes_) {
      for (const Trace& trace : order.taker->traces) {
        if (!trace.pair) continue;
        seen.try_emplace(Raw(*trace.pair), &order);
        const auto inverse = seen.find(Raw(*trace.pair) ^ 1);
        if (inverse != seen.end() && CanBlock(order, *inverse->second) &&
            CanBlock(*inverse->second, order)) {
          AddFinding({inverse->second, &order});
        }
      }
    }
  }

  // Breadth first. Empty if there is none.
  std::vector<const Order*> ShortestCycle(const Order& start) {
    absl::flat_hash_map<const Order*, const Order*> previous{{&start, nullptr}};
    std::vector<const Order*> queue{&start};
    for (size_t i = 0; i < queue.size() && visited_ < kMaxEdgesVisited; ++i) {
      const Order& last = *queue[i];
      if (To(last) == From(start)) {
        if (!CanBlock(last, start)) continue;
        std::vector<const Order*> cycle;
        for (const Order* order = &last; order != nullptr; order = previous[order])
          cycle.push_back(order);
        std::ranges::reverse(cycle);
        return cycle;
      }
      for (const Order* next : leaving_[To(last)]) {
        ++visited_;
        if (previous.contains(next) || !CanBlock(last, *next) || ShareGate(start, *next)) continue;
        previous[next] = &last;
        queue.push_back(next);
      }
    }
    return {};
  }

  // One finding for each set of classes.
  void AddFinding(const std::vector<const Order*>& cycle) {
    std::set<Address> classes;
    for (const Order* order : cycle) classes.insert(From(*order));
    if (cycle.empty() || !reported_.insert(classes).second) return;
    Finding finding =
        NewFinding(classes.size() == 1 ? Rule::kOrderWithinClass : Rule::kOrderBetweenClasses,
                   Confidence::kProven);
    for (const Order* order : cycle) {
      const Incident& holder = *order->holder;
      const Incident& taker = *order->taker;
      const Fact took{taker.is_shared ? Relation::kTookToRead : Relation::kTook, taker.actor,
                      taker.target, taker.stack};
      const Fact called{Relation::kCalled, holder.actor, holder.target, holder.stack};
      finding.facts.push_back(&holder == &taker ? took : called);
      finding.facts.push_back(
          {Relation::kWhileHolding, holder.actor, order->held->lock, order->held->stack});
      finding.culprits.push_back(holder.actor);
      if (&holder != &taker) {
        finding.facts.push_back(took);
        finding.culprits.push_back(taker.actor);
      }
      finding.particulars.locks.push_back(order->held->lock);
    }
    findings_.push_back(std::move(finding));
  }

  const Snapshot& snapshot_;
  absl::flat_hash_map<Address, Call> calls_;
  std::vector<Order> orders_;
  std::vector<Order> within_classes_;
  absl::flat_hash_map<Address, std::vector<const Order*>> leaving_;
  std::set<std::set<Address>> reported_;
  std::vector<Finding> findings_;
  size_t visited_ = 0;
};

}  // namespace

std::vector<Finding> FindServiceOrders(const Snapshot& snapshot) {
  return OrderFinder(snapshot).Find();
}

}  // namespace waitgraph
