#include "libwaitgraph/capture/names/member_path.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "libwaitgraph/capture/names/primitives.h"

namespace waitgraph {
namespace {

bool HasSeveralPrimitives(const Type& wrapper) {
  return std::ranges::count_if(wrapper.members(), [](const Type::Member& member) {
           const Primitive primitive = PrimitiveOf(*member.type);
           return primitive != Primitive::kNone && primitive != Primitive::kWord;
         }) > 1;
}

class Descent {
 public:
  Descent(Address resource, ResourceKind kind) : resource_(resource), kind_(kind) {}

  std::optional<MemberPath> Into(const MemberPath& path, const Type& type, Address start) {
    return Into(path, type, start, type, start);
  }

 private:
  // Damaged types may contain themselves.
  static constexpr int kMaxSteps = 256;

  // `part` is `object` or one of its bases.
  std::optional<MemberPath> Into(const MemberPath& path, const Type& object, Address object_start,
                                 const Type& part, Address start) {
    const uint64_t offset = Raw(resource_) - Raw(start);
    if (offset >= part.size() || ++steps_ > kMaxSteps) return std::nullopt;
    if (part.kind() == Type::Kind::kArray) {
      const Type& element = *part.target();
      const uint64_t index = offset / element.size();
      MemberPath inner = path;
      if (PrimitiveOf(element) != Primitive::kWord || primitives_around_ == 0)
        inner.EnterElement(std::to_string(index));
      return Into(inner, element, start + index * element.size());
    }
    const Primitive primitive = PrimitiveOf(part);
    const int is_primitive = primitive != Primitive::kNone ? 1 : 0;
    primitives_around_ += is_primitive;
    std::optional<MemberPath> found;
    bool is_ambiguous = false;
    for (const Type::Member& member : part.members()) {
      const Address at = start + member.offset;
      if (Raw(resource_) - Raw(at) >= member.type->size()) continue;
      MemberPath inner = path;
      if (!member.name.empty()) inner.EnterMember(object, part, member.name, object_start);
      // The members of an anonymous union are those of the class around it.
      const auto result = member.is_base || (member.name.empty() && &part == &object)
                              ? Into(inner, object, object_start, *member.type, at)
                              : Into(inner, *member.type, at);
      if (!result) continue;
      is_ambiguous |= found && !IsSameName(*found, *result);
      found = result;
    }
    primitives_around_ -= is_primitive;
    if (found && !is_ambiguous) return found;
    return offset == 0 && CanBe(kind_, primitive) ? std::optional(path) : std::nullopt;
  }

  bool IsSameName(const MemberPath& one, const MemberPath& other) const {
    const SourceName first = one.NameOf(resource_);
    const SourceName second = other.NameOf(resource_);
    return first.member == second.member && first.variable == second.variable;
  }

  Address resource_;
  ResourceKind kind_;
  int steps_ = 0;
  int primitives_around_ = 0;
};

}  // namespace

bool MemberPath::EnterMember(const Type& object, const Type& declaring, std::string_view member,
                             Address address) {
  std::string owner = PlainNameOf(declaring);
  if (member.starts_with("__") || HeldPointerOf(object)) return false;
  if (IsStandardType(declaring) && !owner.ends_with("::pair")) return false;
  if (owner.empty()) owner = PlainNameOf(object);
  const bool is_wrapper = PrimitiveOf(declaring) != Primitive::kNone;
  const bool was_in_primitive = std::exchange(is_in_primitive_, is_in_primitive_ || is_wrapper);
  if (was_in_primitive && !is_wrapper) return false;
  if (owner.empty() || IsStandardType(declaring) || (is_wrapper && has_name())) {
    if (!is_wrapper || HasSeveralPrimitives(declaring)) Append(fmt::format(".{}", member));
    return false;
  }
  const std::string type = IsStandardType(object) ? owner : PlainNameOf(object);
  name_ = {.member = fmt::format("{}::{}", owner, member),
           .type = type.substr(type.rfind(':') + 1),
           .variable = is_direct_ ? variable_ : "",
           .function = is_direct_ ? function_ : "",
           .address = address};
  if (!variable_.empty()) variable_.append(".").append(member);
  tie_ = is_wrapper ? Tie::kInWrapper : Tie::kContains;
  return true;
}

void MemberPath::EnterElement(std::string_view index) { Append(fmt::format("[{}]", index)); }

void MemberPath::FollowPointer(Tie tie) {
  is_direct_ = is_in_primitive_ = false;
  tie_ = std::max(tie_, tie);
}

SourceName MemberPath::NameOf(Address resource) const {
  if (!name_.member.empty()) return name_;
  return {.variable = variable_, .function = function_, .address = resource};
}

void MemberPath::Append(std::string_view text) {
  if (!variable_.empty()) variable_ += text;
  if (!name_.member.empty()) name_.member += text;
}

std::optional<MemberPath> PathInside(const MemberPath& path, const Type& type, Address start,
                                     Address resource, ResourceKind kind) {
  std::optional<MemberPath> found = Descent(resource, kind).Into(path, type, start);
  return found && found->has_name() ? found : std::nullopt;
}

}  // namespace waitgraph
