// Looks for the objects around some resources, from a program's variables and through its pointers.
// The nearest that fits wins. Only pointers are read, and only indexes and addresses are kept.
#pragma once

#include <deque>
#include <map>
#include <set>
#include <unordered_map>

#include "libwaitgraph/capture/names/member_path.h"

namespace waitgraph {

class ObjectSearch {
 public:
  explicit ObjectSearch(const Memory& memory) : memory_(memory) {}

  void Want(Address resource, ResourceKind kind);

  // Add the likeliest first.
  void AddFrame(const LiveFrame& frame);
  void AddGlobal(std::string_view name, const Type& type, Address address);

  // Follows the pointers of what has been added, as far as a fixed budget goes.
  void Run();

  // Whether no name could still be bettered.
  bool IsDone() const { return unsettled_ == 0; }

  const MemberPath* PathTo(Address resource, ResourceKind kind) const;

 private:
  struct Object {
    Value value;
    MemberPath path;
    int pointers_followed = 0;
    std::optional<uint64_t> count;  // Of a vector's elements, of which `value` is the first.
  };

  void Add(Object object);
  void FollowPointersIn(const Value& value, const Type& part, uint64_t offset,
                        const MemberPath& path, int followed);
  void FollowPointersIn(const Value& value, const MemberPath& path, int followed);
  void FollowElements(const Value& first, uint64_t count, const MemberPath& path, int followed);
  bool HasPointers(const Type& type);

  const Memory& memory_;
  std::map<std::pair<Address, ResourceKind>, std::optional<MemberPath>> wanted_;
  size_t unsettled_ = 0;
  std::deque<Object> queue_;
  std::set<std::pair<Address, std::string_view>> seen_;
  std::unordered_map<const Type*, bool> has_pointers_;
  size_t steps_ = 0;
  int nesting_ = 0;
};

}  // namespace waitgraph
