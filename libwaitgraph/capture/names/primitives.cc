#include "libwaitgraph/capture/names/primitives.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <map>
#include <set>

namespace waitgraph {
namespace {

// Damaged types may contain themselves.
constexpr size_t kMaxHolderParts = 64;

std::string_view LastScope(std::string_view name) { return name.substr(name.rfind(':') + 1); }

Primitive PrimitiveNamed(std::string_view name) {
  static const std::set<std::string_view> kSuffixes = {"t",   "s",    "type",     "base", "impl",
                                                       "any", "flag", "variable", "var"};
  static const std::map<std::string_view, Primitive> kNouns = {
      {"mutex", Primitive::kLock},          {"mtx", Primitive::kLock},
      {"lock", Primitive::kLock},           {"rwlock", Primitive::kLock},
      {"spinlock", Primitive::kLock},       {"cond", Primitive::kCondition},
      {"cnd", Primitive::kCondition},       {"condvar", Primitive::kCondition},
      {"condition", Primitive::kCondition}, {"sem", Primitive::kSemaphore},
      {"semaphore", Primitive::kSemaphore}, {"barrier", Primitive::kOther},
      {"latch", Primitive::kOther},         {"once", Primitive::kOther},
      {"future", Primitive::kOther},        {"futex", Primitive::kWord},
      {"atomic", Primitive::kWord}};
  std::vector<std::string> words = IdentifierWords(LastScope(name));
  while (!words.empty() && kSuffixes.contains(words.back())) words.pop_back();
  const auto noun = words.empty() ? kNouns.end() : kNouns.find(words.back());
  return noun != kNouns.end() ? noun->second : Primitive::kNone;
}

void ListPointers(const Type& type, uint64_t offset, std::vector<Type::Member>& pointers,
                  size_t& parts) {
  for (const Type::Member& member : type.members()) {
    if (++parts > kMaxHolderParts) return;
    if (member.type->kind() == Type::Kind::kRecord) {
      ListPointers(*member.type, offset + member.offset, pointers, parts);
    } else if (member.type->kind() == Type::Kind::kPointer && member.type->target() != nullptr &&
               member.type->target()->kind() != Type::Kind::kOther) {
      pointers.push_back({.offset = offset + member.offset, .type = member.type});
    }
  }
}

}  // namespace

Primitive PrimitiveOf(const Type& type) {
  if (type.kind() == Type::Kind::kNumber) {
    const Primitive named = PrimitiveNamed(type.alias());
    const bool is_word = type.size() == sizeof(uint32_t) || type.size() == sizeof(uint64_t);
    return named == Primitive::kNone && is_word ? Primitive::kWord : named;
  }
  const bool has_members = type.kind() == Type::Kind::kRecord || type.kind() == Type::Kind::kUnion;
  return has_members ? PrimitiveNamed(PlainNameOf(type)) : Primitive::kNone;
}

bool CanBe(ResourceKind kind, Primitive primitive) {
  switch (kind) {
    case ResourceKind::kMutex:
    case ResourceKind::kRwlock:
      return primitive == Primitive::kLock;
    case ResourceKind::kCondvar:
    case ResourceKind::kCondvarWaiters:
      return primitive == Primitive::kCondition;
    case ResourceKind::kExecutor:
      return primitive == Primitive::kLock || primitive == Primitive::kCondition;
    default:
      return primitive != Primitive::kNone;
  }
}

bool IsGuardType(const Type& type) {
  const std::vector<std::string> words = IdentifierWords(LastScope(PlainNameOf(type)));
  if (!words.empty() && (words.back() == "guard" || words.back() == "locker")) return true;
  std::vector<Type::Member> pointers;
  size_t parts = 0;
  ListPointers(type, 0, pointers, parts);
  constexpr uint64_t kMaxGuardSize = 24;  // No pthread lock fits.
  return type.size() <= kMaxGuardSize &&
         std::ranges::any_of(pointers,
                             [](const Type::Member& it) {
                               return PrimitiveOf(*it.type->target()) == Primitive::kLock;
                             }) &&
         !HeldPointerOf(type);
}

bool IsStandardType(const Type& type) {
  constexpr std::string_view kPrefixes[] = {"std::", "__", "core::", "alloc::", "pthread_", "("};
  return std::ranges::any_of(
      kPrefixes, [&](std::string_view prefix) { return type.name().starts_with(prefix); });
}

std::string PlainNameOf(const Type& type) {
  std::string name;
  int depth = 0;
  for (const char letter : type.name()) {
    if (letter == '<') ++depth;
    if (depth == 0) name += letter;
    if (letter == '>' && depth > 0) --depth;
  }
  return name.ends_with(':') || name.ends_with('}') ? "" : name;
}

std::vector<std::string> IdentifierWords(std::string_view identifier) {
  const auto at = [&](size_t i) {
    return static_cast<unsigned char>(i < identifier.size() ? identifier[i] : '_');
  };
  std::vector<std::string> words;
  for (size_t i = 0; i < identifier.size(); ++i) {
    if (!absl::ascii_isalpha(at(i))) continue;
    const bool is_capital = absl::ascii_isupper(at(i)) &&
                            (absl::ascii_islower(at(i - 1)) || absl::ascii_islower(at(i + 1)));
    if (is_capital || !absl::ascii_isalpha(at(i - 1))) words.emplace_back();
    words.back() += absl::ascii_tolower(at(i));
  }
  return words;
}

std::optional<HeldPointer> HeldPointerOf(const Type& type) {
  static const std::set<std::string_view> kSmartPointers = {"unique_ptr",
                                                            "shared_ptr",
                                                            "scoped_ptr",
                                                            "intrusive_ptr",
                                                            "reference_wrapper",
                                                            "QSharedPointer",
                                                            "QScopedPointer",
                                                            "Arc",
                                                            "Rc"};
  if (type.kind() != Type::Kind::kRecord) return std::nullopt;
  const std::string name = PlainNameOf(type);
  const bool is_vector = LastScope(name) == "vector" && IsStandardType(type);
  if (!is_vector && !kSmartPointers.contains(LastScope(name))) return std::nullopt;
  std::vector<Type::Member> pointers;
  size_t parts = 0;
  ListPointers(type, 0, pointers, parts);
  std::ranges::stable_sort(pointers, {}, &Type::Member::offset);
  if (pointers.size() < (is_vector ? 2 : 1)) return std::nullopt;
  return HeldPointer{pointers[0], is_vector ? std::optional(pointers[1]) : std::nullopt};
}

}  // namespace waitgraph
