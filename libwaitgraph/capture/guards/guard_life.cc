#include "libwaitgraph/capture/guards/guard_life.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <set>

#include "libwaitgraph/runtimes/scoped_names.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {
namespace {

using Calls = std::span<const CallInFrame>;

constexpr int kMaxInlinedDepth = 8;

size_t CountPastCalls(Calls calls, const LiveFrame& frame) {
  auto end = std::ranges::find_if(calls, &CallInFrame::is_current);
  if (end == calls.end()) {
    end = std::ranges::find_if(calls, [&](const CallInFrame& call) {
      return std::pair(call.line, call.pc) > std::pair(frame.frame->line, frame.pc);
    });
  }
  return static_cast<size_t>(end - calls.begin());
}

std::string LowerUnscopedName(std::string_view name) {
  return absl::AsciiStrToLower(std::string(UnscopedName(name)));
}

std::string_view OwnTypeName(const Variable& variable) {
  return UnscopedName(variable.type->name());
}

// An unlock with no lock before it must be of a lock that was taken elsewhere.
bool HasUnmatchedUnlock(Calls calls, Address lock, GuardCatalog& catalog) {
  int taken = 0;
  bool is_unlocked = false;
  for (const CallInFrame& call : calls) {
    const std::string name = LowerUnscopedName(call.function);
    const bool unlocks = Contains(name, "unlock");
    const bool locks = name == "lock" || name == "readerlock" || name == "writerlock" ||
                       name.starts_with("lock_") || name.starts_with("lockfor") ||
                       name.ends_with("_lock");
    if ((!unlocks && !locks) || catalog.GuardWithMethod(call.function) != nullptr) continue;
    const std::optional<uint64_t> object = call.first_argument();
    if (object == Raw(lock)) {
      is_unlocked = unlocks;
    } else if (!unlocks) {
      ++taken;
    } else if (taken > 0) {
      --taken;
    } else {
      is_unlocked = true;
    }
  }
  return is_unlocked;
}

bool UndoesAGuard(const Variable& variable, const LiveFrame& frame) {
  if (variable.type->kind() != Type::Kind::kRecord || variable.line > frame.frame->line)
    return false;
  const std::string name = LowerUnscopedName(variable.type->name());
  return Contains(name, "unlock") || name == "reverse_lock" ||
         (Contains(name, "release") && (Contains(name, "lock") || Contains(name, "mutex")));
}

bool ChangesAGuard(const CallInFrame& call, const GuardType& row, GuardCatalog& catalog,
                   int depth) {
  if (catalog.GuardWithMethod(call.function) == &row) {
    const std::string name = LowerUnscopedName(call.function);
    return Contains(name, "unlock") || name == "release" || name == "swap" || name == "operator=" ||
           Contains(call.function, "&&)");
  }
  return depth < kMaxInlinedDepth && std::ranges::any_of(call.calls(), [&](const CallInFrame& it) {
           return ChangesAGuard(it, row, catalog, depth + 1);
         });
}

// The locks that these calls take, through whatever was inlined into them.
void ListLocksTaken(Calls calls, GuardCatalog& catalog, int depth,
                    std::vector<std::optional<uint64_t>>& locks) {
  for (const CallInFrame& call : calls) {
    const LockFunction* row = catalog.FunctionRow(call.function);
    const bool takes =
        row != nullptr && row->role != LockFunction::Role::kWaitsWithout && row->element.empty();
    const size_t count_before = locks.size();
    const std::optional<uint64_t> lock = takes ? call.first_argument() : std::nullopt;
    if (!lock && depth < kMaxInlinedDepth) ListLocksTaken(call.calls(), catalog, depth + 1, locks);
    if (takes && locks.size() == count_before) locks.push_back(lock);
  }
}

// The first arguments of those calls, here or inlined here, that `matches` accepts.
void ListArgumentsIfKept(Calls calls, const auto& matches, int depth, std::set<uint64_t>& values) {
  for (const CallInFrame& call : calls) {
    if (const auto value = matches(call) ? call.first_argument_if_kept() : std::nullopt) {
      values.insert(*value);
    } else if (depth < kMaxInlinedDepth) {
      ListArgumentsIfKept(call.calls(), matches, depth + 1, values);
    }
  }
}

}  // namespace

GuardLife::GuardLife(const LiveFrame& frame, const Variable& variable, GuardCatalog& catalog)
    : frame_(frame),
      variable_(variable),
      catalog_(catalog),
      calls_(frame.calls()),
      past_count_(CountPastCalls(calls_, frame)),
      constructor_(FindConstructor()) {
  if (past_count_ < calls_.size() && calls_[past_count_].is_current)
    current_ = &calls_[past_count_];
}

// Of several variables of a type on one line, each has the next call.
const CallInFrame* GuardLife::FindConstructor() const {
  if (variable_.is_parameter) return nullptr;
  const std::string_view type = OwnTypeName(variable_);
  auto skipped = std::count_if(frame_.variables.data(), &variable_, [&](const Variable& each) {
    return each.line == variable_.line && OwnTypeName(each) == type;
  });
  const auto next = std::ranges::find_if(
      frame_.variables, [&](const Variable& each) { return each.line > variable_.line; });
  // A statement may take a few lines.
  constexpr int kMaxLines = 4;
  int last_line = variable_.line + kMaxLines;
  if (next != frame_.variables.end()) last_line = std::min(last_line, next->line - 1);
  for (const CallInFrame& call : calls_) {
    if (call.line >= variable_.line && call.line <= last_line &&
        UnscopedName(call.function) == type && skipped-- == 0) {
      return &call;
    }
  }
  return nullptr;
}

Calls GuardLife::CallsSinceDeclaration() const {
  const Calls past = Calls(calls_).first(past_count_);
  const auto first = std::ranges::find_if(past, [&](const CallInFrame& call) {
    return constructor_ != nullptr ? &call > constructor_ : call.line >= variable_.line;
  });
  return {first, past.end()};
}

bool GuardLife::IsAlive(const GuardPart& part, const LiveFrame* callee) const {
  if (frame_.frame->line == 0 || variable_.line == 0) return false;
  if ((current_ != nullptr && IsBeingDestroyedAfter(current_->function)) ||
      (callee != nullptr && IsBeingDestroyedAfter(callee->frame->function))) {
    return false;
  }
  if (variable_.is_parameter) return true;
  // Rust starts a block at each variable.
  if (part.row->style == GuardType::Style::kMovable) return frame_.frame->line >= variable_.line;
  if (constructor_ != nullptr) return constructor_ < calls_.data() + past_count_;
  const auto is_its_source = [&](const CallInFrame& call) {
    return call.result != nullptr && call.result->name() == variable_.type->name();
  };
  const bool is_being_returned = current_ != nullptr && is_its_source(*current_) &&
                                 std::ranges::none_of(CallsSinceDeclaration(), is_its_source);
  return frame_.frame->line > variable_.line && !is_being_returned;
}

// Variables are destroyed last first, while all of them are still in scope.
bool GuardLife::IsBeingDestroyedAfter(std::string_view callee) const {
  const std::string_view name = UnscopedName(callee);
  const bool is_drop = name == "drop_in_place";
  if (!name.starts_with('~') && !is_drop && !Contains(name, "_cleanup")) return false;
  return std::any_of(frame_.variables.data(), &variable_ + 1, [&](const Variable& earlier) {
    const Type* type = earlier.type;
    if (type->kind() == Type::Kind::kArray && type->target() != nullptr) type = type->target();
    if (is_drop)
      return type->kind() != Type::Kind::kPointer && Contains(callee, "<" + type->name());
    return name.starts_with('~') ? name.substr(1) == UnscopedName(type->name())
                                 : &earlier != &variable_;
  });
}

bool GuardLife::MustOwn(const GuardPart& part) const {
  // Any other constructor has a tag or a timeout, or moves, or has no lock yet.
  if (constructor_ == nullptr || catalog_.GuardWithMethod(constructor_->function) != part.row ||
      constructor_->parameters.size() != 2 ||
      ChangesAGuard(*constructor_, *part.row, catalog_, 0)) {
    return false;
  }
  const auto changes = [&](const CallInFrame& call) {
    return ChangesAGuard(call, *part.row, catalog_, 0);
  };
  return std::ranges::none_of(CallsSinceDeclaration(), changes) &&
         (current_ == nullptr || !changes(*current_));
}

std::optional<LockExtent> GuardLife::LockAtConstruction(const GuardPart& part) const {
  if (variable_.is_parameter || catalog_.GuardsIn(*variable_.type).size() != 1 ||
      part.row->style == GuardType::Style::kIndirect ||
      (part.row->style != GuardType::Style::kMovable && !part.row->owns.empty() &&
       !MustOwn(part))) {
    return std::nullopt;
  }
  if (constructor_ != nullptr && constructor_->parameters.size() == 2 &&
      catalog_.GuardWithMethod(constructor_->function) == part.row) {
    if (auto lock = catalog_.LockBehind(constructor_->parameters[1].read(), *part.row)) return lock;
  }
  const Calls on_its_line(std::ranges::lower_bound(calls_, variable_.line, {}, &CallInFrame::line),
                          std::ranges::upper_bound(calls_, variable_.line, {}, &CallInFrame::line));
  std::vector<std::optional<uint64_t>> locks;
  ListLocksTaken(constructor_ != nullptr ? Calls(constructor_, 1) : on_its_line, catalog_, 0,
                 locks);
  if (locks.empty() || !locks.front() ||
      std::ranges::count(locks, locks.front()) != std::ssize(locks))
    return LockKeptForDestructor();
  return LockExtent{Address{*locks.front()}};
}

// The compiler must keep the lock's address for the release. A register that has it at both ends of
// the guard's life has it in between.
std::optional<LockExtent> GuardLife::LockKeptForDestructor() const {
  if (constructor_ == nullptr) return std::nullopt;
  std::set<uint64_t> taken;
  ListArgumentsIfKept(
      Calls(constructor_, 1),
      [&](const CallInFrame& call) { return catalog_.FunctionRow(call.function) != nullptr; }, 0,
      taken);
  std::set<uint64_t> released;
  const std::string destructor = "~" + std::string(OwnTypeName(variable_));
  for (const CallInFrame& later : Calls(calls_).subspan(past_count_)) {
    if (UnscopedName(later.function) != destructor) continue;
    ListArgumentsIfKept(
        later.calls(),
        [](const CallInFrame& call) {
          return Contains(LowerUnscopedName(call.function), "unlock");
        },
        0, released);
  }
  if (taken.size() != 1 || !released.contains(*taken.begin())) return std::nullopt;
  return LockExtent{Address{*taken.begin()}};
}

// Which variable a call was given is not recorded, so any that takes this type by value counts.
bool GuardLife::MayHaveBeenMoved(const GuardPart& part) const {
  if (part.row->style != GuardType::Style::kMovable) return false;
  const std::string& guard = part.type->name();
  const auto contains_it = [&](const Type* type) {
    if (type == nullptr || type->kind() == Type::Kind::kPointer) return false;
    return Contains(type->name(), guard) ||
           std::ranges::any_of(catalog_.GuardsIn(*type),
                               [&](const GuardPart& inner) { return inner.type->name() == guard; });
  };
  const auto takes_it = [&](const CallInFrame& call) {
    return (UnscopedName(call.function) == "drop_in_place" && Contains(call.function, guard)) ||
           std::ranges::any_of(call.parameters, contains_it, &Variable::type);
  };
  const auto keeps_it = [&](const CallInFrame& call) {
    return call.line > variable_.line && takes_it(call) && !contains_it(call.result);
  };
  return std::ranges::any_of(CallsSinceDeclaration(), keeps_it) ||
         (current_ != nullptr && takes_it(*current_));
}

bool GuardLife::MayHaveBeenUnlocked(Address lock) const {
  return HasUnmatchedUnlock(CallsSinceDeclaration(), lock, catalog_) ||
         std::any_of(&variable_ + 1, frame_.variables.data() + frame_.variables.size(),
                     [&](const Variable& later) { return UndoesAGuard(later, frame_); });
}

std::optional<Address> GuardLife::TakenAt() const {
  if (variable_.is_parameter) return std::nullopt;
  const std::string_view type = OwnTypeName(variable_);
  const auto is_alike = [&](const Variable& each) { return OwnTypeName(each) == type; };
  const Calls since = CallsSinceDeclaration();
  const auto relock = std::find_if(since.rbegin(), since.rend(), [&](const CallInFrame& call) {
    const std::string_view name = UnscopedName(call.function);
    return (name == "lock" || name == "relock" || name == "acquire") &&
           catalog_.GuardWithMethod(call.function) != nullptr && Contains(call.function, type);
  });
  if (relock != since.rend() && std::ranges::count_if(frame_.variables, is_alike) == 1)
    return relock->pc;
  if (constructor_ != nullptr) return constructor_->pc;
  const auto first = std::ranges::lower_bound(calls_, variable_.line, {}, &CallInFrame::line);
  if (first == calls_.end() || first->line > variable_.line + 1) return std::nullopt;
  // A call of the user's own on that line would become the site.
  const auto last = std::ranges::upper_bound(calls_, first->line, {}, &CallInFrame::line);
  const auto lock = std::find_if(first, last, [&](const CallInFrame& call) {
    return call.result != nullptr && Contains(call.result->name(), variable_.type->name());
  });
  return (lock != last ? lock : first)->pc;
}

bool MayHaveUnlocked(const LiveFrame& frame, Address lock, GuardCatalog& catalog) {
  const std::vector<CallInFrame> calls = frame.calls();
  return HasUnmatchedUnlock(Calls(calls).first(CountPastCalls(calls, frame)), lock, catalog) ||
         std::ranges::any_of(frame.variables,
                             [&](const Variable& each) { return UndoesAGuard(each, frame); });
}

}  // namespace waitgraph
