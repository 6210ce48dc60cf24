// A walk over every table id anywhere inside a value. It is compiled once, for all visitors.
#pragma once

#include <cstddef>
#include <type_traits>

#include "libwaitgraph/model/report.h"

namespace waitgraph {

class IdVisitor {
 public:
  virtual void Visit(ProcessId& id) const = 0;
  virtual void Visit(ActorId& id) const = 0;
  virtual void Visit(ResourceId& id) const = 0;
  virtual void Visit(StackId& id) const = 0;
  virtual void Visit(ObjectId& id) const = 0;

 protected:
  ~IdVisitor() = default;
};

void VisitIds(Report& report, const IdVisitor& visitor);
void VisitIds(Snapshot& snapshot, const IdVisitor& visitor);
void VisitIds(Actor& actor, const IdVisitor& visitor);
void VisitIds(Resource& resource, const IdVisitor& visitor);
void VisitIds(Incident& incident, const IdVisitor& visitor);
void VisitIds(TrackedObject& object, const IdVisitor& visitor);
void VisitIds(Finding& finding, const IdVisitor& visitor);

template <typename Value, TableId Id>
std::conditional_t<std::is_const_v<Value>, const Id&, Id&> AsConstAs(Id& id) {
  return id;
}

// Calls `visit`, which takes any kind of id, on each. It may change them unless `value` is const.
template <typename Value, typename Function>
void ForEachId(Value& value, const Function& visit) {
  struct Adapter final : IdVisitor {
    explicit Adapter(const Function& function) : call(function) {}
    void Visit(ProcessId& id) const override { call(AsConstAs<Value>(id)); }
    void Visit(ActorId& id) const override { call(AsConstAs<Value>(id)); }
    void Visit(ResourceId& id) const override { call(AsConstAs<Value>(id)); }
    void Visit(StackId& id) const override { call(AsConstAs<Value>(id)); }
    void Visit(ObjectId& id) const override { call(AsConstAs<Value>(id)); }
    const Function& call;
  };
  VisitIds(const_cast<std::remove_const_t<Value>&>(value), Adapter(visit));
}

// The table that an id indexes.
auto& TableOf(auto& snapshot, ProcessId /*tag*/) { return snapshot.processes; }
auto& TableOf(auto& snapshot, ActorId /*tag*/) { return snapshot.actors; }
auto& TableOf(auto& snapshot, ResourceId /*tag*/) { return snapshot.resources; }
auto& TableOf(auto& snapshot, StackId /*tag*/) { return snapshot.stacks; }
auto& TableOf(auto& snapshot, ObjectId /*tag*/) { return snapshot.objects; }

size_t RowCount(const Snapshot& snapshot, TableId auto id) { return TableOf(snapshot, id).size(); }

}  // namespace waitgraph
