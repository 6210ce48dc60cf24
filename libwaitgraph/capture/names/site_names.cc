#include "libwaitgraph/capture/names/site_names.h"

#include <algorithm>
#include <set>

#include "libwaitgraph/capture/names/source_calls.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {
namespace {

// Damaged types may contain, or point to, themselves.
constexpr int kMaxOperandHops = 8;

// An operand, as far as it has been followed.
struct OperandWalk {
  const Type* type = nullptr;
  SiteName name;

  // Through a pointer, a reference, a smart pointer or a vector.
  bool Dereference() {
    const std::optional<HeldPointer> held = HeldPointerOf(*type);
    const Type& pointer = held ? *held->first.type : *type;
    if (pointer.kind() != Type::Kind::kPointer || pointer.target() == nullptr) return false;
    type = pointer.target();
    // Rust keeps the counts beside the value.
    if (type->name().starts_with("alloc::sync::ArcInner<") && !type->members().empty())
      type = type->members().back().type;
    name.path.FollowPointer(held ? MemberPath::Tie::kOwns : MemberPath::Tie::kPointsTo);
    name.offset.reset();
    return true;
  }

  bool EnterMember(const Type& part, uint64_t offset, std::string_view wanted, int depth = 0) {
    const auto own = std::ranges::find(part.members(), wanted, &Type::Member::name);
    if (own == part.members().end()) {
      return depth < kMaxOperandHops &&
             std::ranges::any_of(part.members(), [&](const Type::Member& base) {
               return base.name.empty() &&
                      EnterMember(*base.type, offset + base.offset, wanted, depth + 1);
             });
    }
    if (name.path.EnterMember(*type, part, wanted, Address{})) name.offset = 0;
    if (name.offset) *name.offset += offset + own->offset;
    type = own->type;
    return true;
  }

  bool Select(std::string_view member) {
    for (int hop = 0; hop < kMaxOperandHops; ++hop) {
      if (!HeldPointerOf(*type) && EnterMember(*type, 0, member)) return true;
      if (!Dereference()) break;
    }
    return false;
  }

  bool Subscript(std::string_view index) {
    const auto is_sequence = [](const Type& it) {
      const std::optional<HeldPointer> held = HeldPointerOf(it);
      return it.kind() == Type::Kind::kArray || (held && held->end) ||
             (IsStandardType(it) && PlainNameOf(it).ends_with("::array"));
    };
    // A reference looks like a pointer.
    if (type->kind() == Type::Kind::kPointer && type->target() != nullptr &&
        is_sequence(*type->target())) {
      Dereference();
    }
    if (is_sequence(*type) && type->members().size() == 1 &&
        type->members().front().type->kind() == Type::Kind::kArray) {
      type = type->members().front().type;
    }
    if (type->kind() == Type::Kind::kArray) {
      type = type->target();
    } else if (!Dereference()) {
      return false;
    }
    name.path.EnterElement(index);
    name.offset.reset();
    return type != nullptr;
  }
};

// Clang makes a lambda's captures members of `this`, and GCC also gives them variables.
std::optional<OperandWalk> WalkFromThis(const Type& pointer, std::string_view root, int depth = 0) {
  OperandWalk walk{&pointer};
  if (!walk.Dereference()) return std::nullopt;
  if (!PlainNameOf(*walk.type).empty())
    return root == "this" || walk.Select(root) ? std::optional(walk) : std::nullopt;
  const Type* outer = nullptr;
  for (const Type::Member& capture : walk.type->members()) {
    const std::string_view name = capture.name.substr(capture.name.starts_with("__") ? 2 : 0);
    if (name == "this") outer = capture.type;
    if (name == root && name != "this") return OperandWalk{capture.type, {MemberPath(root, "")}};
  }
  return outer != nullptr && depth == 0 ? WalkFromThis(*outer, root, 1) : std::nullopt;
}

std::optional<OperandWalk> WalkFromRoot(const SiteScope& scope, const SourceOperand& operand) {
  const std::string& root = operand.root;
  if (const Variable* local = root != "this" ? scope.frame.Find(root) : nullptr) {
    const bool is_capture = local->line == 0 && !local->is_parameter;
    // What a parameter or a reference is called says little of what it points to.
    const bool is_alias = local->is_parameter || (local->type->kind() == Type::Kind::kPointer &&
                                                  operand.steps.empty() && !is_capture);
    return OperandWalk{
        local->type,
        {is_alias ? MemberPath()
                  : MemberPath(root, is_capture ? "" : scope.frame.frame->function)}};
  }
  for (const std::string_view self : {"this", "__closure"}) {
    const Variable* variable = scope.frame.Find(self);
    if (auto walk = variable != nullptr ? WalkFromThis(*variable->type, root) : std::nullopt)
      return walk;
  }
  const GlobalVariable* found = nullptr;
  for (const GlobalVariable& global : scope.globals) {
    if (global.name != root.substr(root.rfind(':') + 1)) continue;
    if (found != nullptr && found->type->name() != global.type->name()) return std::nullopt;
    found = &global;
  }
  if (found == nullptr) return std::nullopt;
  return OperandWalk{found->type, {MemberPath(root, "")}};
}

std::optional<OperandWalk> WalkOperand(const SiteScope& scope, const SourceOperand& operand) {
  std::optional<OperandWalk> walk = WalkFromRoot(scope, operand);
  if (!walk) return walk;
  for (const SourceOperand::Step& step : operand.steps) {
    if (!(step.is_index ? walk->Subscript(step.text) : walk->Select(step.text)))
      return std::nullopt;
  }
  for (int hop = 0; hop < kMaxOperandHops && walk->Dereference();) ++hop;
  return walk;
}

// Whether the address by which the resource is known must be that of the whole.
bool StartsWithResource(const Type& type, int depth = 0) {
  if (type.size() <= sizeof(Address) || type.name().starts_with("pthread_") ||
      type.name() == "sem_t") {
    return true;
  }
  return depth < kMaxOperandHops && type.members().size() == 1 &&
         type.members().front().offset == 0 &&
         StartsWithResource(*type.members().front().type, depth + 1);
}

enum class SiteVerb { kNone, kLocks, kWaits };

SiteVerb VerbIn(std::string_view identifier) {
  static const std::set<std::string_view> kLocking = {"lock",    "locker",    "guard",
                                                      "acquire", "rdlock",    "wrlock",
                                                      "trylock", "timedlock", "clocklock"};
  SiteVerb verb = SiteVerb::kNone;
  for (const std::string& word : IdentifierWords(identifier)) {
    if (word == "wait" || word == "timedwait" || word == "clockwait") return SiteVerb::kWaits;
    // As in xlock. Such words as block, clock and flock are none.
    const bool has_prefix =
        word.size() == 5 && word.ends_with("lock") && !Contains("bcf", word.substr(0, 1));
    if (kLocking.contains(word) || has_prefix) verb = SiteVerb::kLocks;
  }
  return verb;
}

// A function's scopes and name, without its parameters or any template arguments.
// The user's own function could take any lock at all by a tail call, which leaves no frame.
bool LocksItsArguments(std::string_view function, std::string_view callee) {
  constexpr std::string_view kPrefixes[] = {"pthread_", "sem_", "mtx_", "cnd_",
                                            "g_",       "omp_", "uv_"};
  const bool is_macro = function.find_first_of("abcdefghijklmnopqrstuvwxyz") == std::string::npos;
  return is_macro || callee.substr(callee.rfind(':') + 1) == function ||
         std::ranges::any_of(kPrefixes,
                             [&](std::string_view it) { return function.starts_with(it); });
}

bool IsGuardVariable(const SiteScope& scope, const SourceCall& call) {
  const Variable* variable = call.is_method ? nullptr : scope.frame.Find(call.name);
  return variable != nullptr && !variable->is_parameter &&
         (IsGuardType(*variable->type) || PrimitiveOf(*variable->type) == Primitive::kLock);
}

bool IsLockTag(const SourceOperand& operand) {
  return operand.root.ends_with("_lock") && Contains(operand.root, "::") &&
         (operand.root.starts_with("std::") || operand.root.starts_with("boost::"));
}

// Of an argument that cannot be what is locked.
bool IsNumberOrTime(const Type& type) {
  const std::string name = PlainNameOf(type);
  return type.kind() == Type::Kind::kNumber || name == "timespec" || Contains(name, "chrono::");
}

// Returns false if the operand could be another lock than the one that `result` names so far.
bool NameOperand(const SiteScope& scope, const std::optional<SourceOperand>& operand,
                 Primitive wanted, std::optional<SiteName>& result) {
  if (operand && IsLockTag(*operand)) return true;
  std::optional<OperandWalk> walk = operand ? WalkOperand(scope, *operand) : std::nullopt;
  if (!walk || IsGuardType(*walk->type)) return false;
  const Primitive primitive = PrimitiveOf(*walk->type);
  if (primitive != wanted) return primitive != Primitive::kNone || IsNumberOrTime(*walk->type);
  SiteName& name = walk->name;
  if (!name.path.has_name()) return false;
  if (!StartsWithResource(*walk->type)) name.offset.reset();
  if (result) {
    const SourceName one = result->path.NameOf({});
    const SourceName other = name.path.NameOf({});
    if (one.member != other.member || (one.member.empty() && one.variable != other.variable))
      return false;
    if (one.type != other.type || result->offset != name.offset) name.offset.reset();
  }
  result = std::move(name);
  return true;
}

}  // namespace

bool HasLockingVerb(std::string_view function) {
  return VerbIn(WithoutArguments(function)) == SiteVerb::kLocks;
}

std::optional<SiteName> NameAtSite(const SiteScope& scope, Primitive wanted) {
  const std::string callee =
      scope.callee != nullptr ? WithoutArguments(scope.callee->function) : "";
  const SiteVerb callee_verb = VerbIn(callee);
  // Any other function has a lock of its own, deeper down.
  if (scope.callee != nullptr && callee_verb == SiteVerb::kNone) return std::nullopt;
  const bool is_rust = scope.frame.frame->file.ends_with(".rs");
  std::optional<SiteName> result;
  for (const SourceCall& call : CallsOnLine(scope.source, scope.frame.frame->line)) {
    const bool is_guard = IsGuardVariable(scope, call);
    const bool takes_rwlock = is_rust && (call.name == "read" || call.name == "write");
    const SiteVerb verb = is_guard || takes_rwlock ? SiteVerb::kLocks : VerbIn(call.name);
    if (verb == SiteVerb::kNone || (scope.callee != nullptr && verb != callee_verb)) continue;
    if (!call.is_method && !is_guard && !LocksItsArguments(call.name, callee)) return std::nullopt;
    for (const std::optional<SourceOperand>& operand : call.operands) {
      if (!NameOperand(scope, operand, wanted, result)) return std::nullopt;
    }
  }
  return result;
}

}  // namespace waitgraph
