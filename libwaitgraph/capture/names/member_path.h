// The way from a variable to a lock, of which the name keeps the part that means most: the member
// of the innermost class that is the user's own, and more than a wrapper around the lock.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "libwaitgraph/model/waits.h"
#include "libwaitgraph/symbols/variables.h"

namespace waitgraph {

class MemberPath {
 public:
  // How the last name on the way stands to the lock, best first.
  enum class Tie : uint8_t { kContains, kOwns, kPointsTo, kInWrapper };

  MemberPath() = default;  // From an object that has no name of its own.
  MemberPath(std::string_view variable, std::string_view function)
      : variable_(variable), function_(function) {}

  // `declaring` is `object`'s type or one of its bases. Returns whether the name starts anew here.
  bool EnterMember(const Type& object, const Type& declaring, std::string_view member,
                   Address address);
  void EnterElement(std::string_view index);
  void FollowPointer(Tie tie);

  bool has_name() const { return !variable_.empty() || !name_.member.empty(); }
  bool is_direct() const { return is_direct_; }              // No pointer was followed.
  const std::string& function() const { return function_; }  // Of which it starts at a local.
  Tie tie() const { return tie_; }

  // It always has an address: that of the object if it is a member, and otherwise `resource`.
  SourceName NameOf(Address resource) const;

 private:
  void Append(std::string_view text);

  std::string variable_;  // The whole way so far, as an expression.
  std::string function_;
  SourceName name_;  // Once a member has been entered.
  Tie tie_ = Tie::kContains;
  bool is_direct_ = true;
  bool is_in_primitive_ = false;  // Whose parts may be of any class.
};

// Goes on from `path`, an object of `type` at `start`, to what is at `resource` inside it. Null
// unless that is of a type that suits `kind`, which a stale pointer seldom leads to.
std::optional<MemberPath> PathInside(const MemberPath& path, const Type& type, Address start,
                                     Address resource, ResourceKind kind);

}  // namespace waitgraph
