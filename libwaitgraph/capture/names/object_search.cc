#include "libwaitgraph/capture/names/object_search.h"

#include <algorithm>

#include "libwaitgraph/capture/names/primitives.h"

namespace waitgraph {
namespace {

constexpr int kMaxPointersFollowed = 4;
constexpr uint64_t kMaxElementsFollowed = 128;
constexpr size_t kMaxSearchSteps = 10'000;
constexpr int kMaxSearchNesting = 32;
constexpr uint64_t kMaxVectorSize = uint64_t{1} << 32;

bool IsAggregate(const Type* type) {
  return type != nullptr &&
         (type->kind() == Type::Kind::kRecord || type->kind() == Type::Kind::kUnion ||
          type->kind() == Type::Kind::kArray);
}

}  // namespace

void ObjectSearch::Want(Address resource, ResourceKind kind) {
  if (wanted_.try_emplace({resource, kind}).second) ++unsettled_;
}

void ObjectSearch::AddFrame(const LiveFrame& frame) {
  for (const Variable& variable : frame.variables) {
    const bool is_pointer = variable.type->kind() == Type::Kind::kPointer;
    // Until it has been set, a variable holds whatever an earlier call left there.
    const bool is_set = variable.is_parameter || variable.line < frame.frame->line;
    if (variable.line > frame.frame->line && !is_set) continue;
    if (is_pointer && (!is_set || !IsAggregate(variable.type->target()))) continue;
    // What a parameter or a reference is called says little of what it points to.
    const bool has_own_name = !is_pointer && !variable.name.starts_with("__");
    Add({variable.read(),
         has_own_name ? MemberPath(variable.name, frame.frame->function) : MemberPath(),
         is_set ? 0 : kMaxPointersFollowed});
  }
}

void ObjectSearch::AddGlobal(std::string_view name, const Type& type, Address address) {
  const bool is_pointer = type.kind() == Type::Kind::kPointer;
  if (HasPointers(type))
    Add({Value(type, memory_, address), is_pointer ? MemberPath() : MemberPath(name, "")});
}

void ObjectSearch::Run() {
  for (steps_ = 0; !queue_.empty() && !IsDone() && steps_ < kMaxSearchSteps; queue_.pop_front()) {
    const Object& object = queue_.front();
    if (object.count) {
      FollowElements(object.value, *object.count, object.path, object.pointers_followed);
    } else {
      FollowPointersIn(object.value, object.path, object.pointers_followed);
    }
  }
  queue_.clear();
}

const MemberPath* ObjectSearch::PathTo(Address resource, ResourceKind kind) const {
  const auto entry = wanted_.find({resource, kind});
  return entry != wanted_.end() && entry->second ? &*entry->second : nullptr;
}

void ObjectSearch::Add(Object object) {
  const Type& type = object.value.type();
  const std::optional<Address> start = object.value.address();
  if (start && type.size() > 0) {
    const Address end = *start + type.size() * object.count.value_or(1);
    for (auto entry = wanted_.lower_bound({*start, ResourceKind::kNone});
         entry != wanted_.end() && entry->first.first < end; ++entry) {
      const auto [resource, kind] = entry->first;
      std::optional<MemberPath>& best = entry->second;
      if (best && best->tie() == MemberPath::Tie::kContains) continue;
      const uint64_t index = (Raw(resource) - Raw(*start)) / type.size();
      MemberPath path = object.path;
      if (object.count) path.EnterElement(std::to_string(index));
      auto found = PathInside(path, type, *start + index * type.size(), resource, kind);
      if (!found || (best && best->tie() <= found->tie())) continue;
      if (found->tie() == MemberPath::Tie::kContains) --unsettled_;
      best = std::move(found);
    }
  }
  if (object.pointers_followed < kMaxPointersFollowed && HasPointers(type) &&
      (!start || object.count || seen_.emplace(*start, type.name()).second)) {
    queue_.push_back(std::move(object));
  }
}

void ObjectSearch::FollowPointersIn(const Value& value, const MemberPath& path, int followed) {
  const Type& type = value.type();
  if (!HasPointers(type) || ++steps_ > kMaxSearchSteps) return;
  if (type.kind() == Type::Kind::kArray) {
    const Type& element = *type.target();
    if (element.size() > 0)
      FollowElements(value.Part(0, element), type.size() / element.size(), path, followed);
    return;
  }
  const std::optional<HeldPointer> held = HeldPointerOf(type);
  if (!held && type.kind() == Type::Kind::kRecord)
    return FollowPointersIn(value, type, 0, path, followed);

  const std::optional<Value> pointee =
      (held ? value.Part(held->first.offset, *held->first.type) : value).Pointee();
  if (!pointee || !pointee->address()) return;
  Object object{*pointee, path, followed + 1};
  object.path.FollowPointer(held ? MemberPath::Tie::kOwns : MemberPath::Tie::kPointsTo);
  if (held && held->end) {
    const Address end =
        value.Part(held->end->offset, *held->end->type).Pointer().value_or(Address{});
    const uint64_t size = Raw(end) - Raw(*pointee->address());
    const uint64_t element_size = pointee->type().size();
    if (size > kMaxVectorSize || element_size == 0 || size % element_size != 0) return;
    object.count = size / element_size;
  }
  Add(std::move(object));
}

// `part` is the value's type, or the base at `offset`.
void ObjectSearch::FollowPointersIn(const Value& value, const Type& part, uint64_t offset,
                                    const MemberPath& path, int followed) {
  if (nesting_ == kMaxSearchNesting) return;
  ++nesting_;
  // The bare pointers of a container or a guard may be stale, or of another type than they seem.
  const bool trusts_pointers =
      !IsStandardType(part) && PrimitiveOf(part) == Primitive::kNone && !IsGuardType(part);
  for (const Type::Member& member : part.members()) {
    const bool is_pointer = member.type->kind() == Type::Kind::kPointer;
    if ((is_pointer && !trusts_pointers) || !HasPointers(*member.type)) continue;
    if (member.is_base) {
      if (++steps_ <= kMaxSearchSteps)
        FollowPointersIn(value, *member.type, offset + member.offset, path, followed);
      continue;
    }
    // A closure's references have no names worth keeping, nor has an object with no address.
    MemberPath inner;
    if (value.address() && !(is_pointer && PlainNameOf(part).empty())) {
      inner = path;
      inner.EnterMember(value.type(), part, member.name, *value.address());
    }
    FollowPointersIn(value.Part(offset + member.offset, *member.type), inner, followed);
  }
  --nesting_;
}

void ObjectSearch::FollowElements(const Value& first, uint64_t count, const MemberPath& path,
                                  int followed) {
  if (!first.address()) return;
  for (uint64_t index = 0; index < std::min(count, kMaxElementsFollowed); ++index) {
    MemberPath inner = path;
    inner.EnterElement(std::to_string(index));
    FollowPointersIn(first.Part(index * first.type().size(), first.type()), inner, followed);
  }
}

// Nothing tells which member of a union is in use, so its pointers do not count.
bool ObjectSearch::HasPointers(const Type& type) {
  if (const auto [entry, is_new] = has_pointers_.try_emplace(&type); !is_new) return entry->second;
  bool result = false;
  if (type.kind() == Type::Kind::kPointer) {
    result = IsAggregate(type.target());
  } else if (type.kind() == Type::Kind::kArray) {
    result = type.target() != nullptr && HasPointers(*type.target());
  } else if (const std::optional<HeldPointer> held = HeldPointerOf(type)) {
    const Type* target = held->first.type->target();
    result = IsAggregate(target) || HasPointers(*target);
  } else if (type.kind() == Type::Kind::kRecord) {
    result = std::ranges::any_of(type.members(),
                                 [&](const Type::Member& it) { return HasPointers(*it.type); });
  }
  return has_pointers_[&type] = result;
}

}  // namespace waitgraph
