#include "libwaitgraph/capture/guards/lock_attempt.h"

#include <algorithm>

#include "libwaitgraph/runtimes/scoped_names.h"

namespace waitgraph {
namespace {

class AttemptFinder {
 public:
  AttemptFinder(const LiveStack& stack, GuardCatalog& catalog)
      : frames_(stack.frames), catalog_(catalog) {}

  std::optional<LockAttempt> Find() {
    for (size_t i = 0; i < std::min(frames_.size(), kFramesOfAnAttempt); ++i) {
      const std::string& function = frames_[i].frame->function;
      const LockFunction* row = catalog_.FunctionRow(function);
      if (row != nullptr && row->role == LockFunction::Role::kWaitsWithout) continue;
      if (i > 0 && frames_[i].frame->module != frames_[i - 1].frame->module) ReadCallFrom(i);
      if (row != nullptr) ReadLockFrame(i, *row);
      const GuardType* guard = catalog_.GuardWithMethod(function);
      if (guard != nullptr && IsAcquiring(function)) {
        ReadGuardFrame(i, *guard);
        break;
      }
      if (row == nullptr && attempt_.frame_count > 0 && i >= attempt_.frame_count + kMaxGap) break;
    }
    return attempt_.frame_count > 0 ? std::optional(attempt_) : std::nullopt;
  }

 private:
  // Between one function of an attempt and the next.
  static constexpr size_t kMaxGap = 4;

  static bool IsAcquiring(const std::string& method) {
    const std::vector<std::string_view> parts = ScopeParts(method);
    const std::string_view name = parts.back();
    return name == parts[parts.size() - 2] || name == "lock" || name == "relock" ||
           name == "acquire";
  }

  void Apply(const LockFunction& row, size_t frame_count) {
    attempt_.kind = row.kind;
    attempt_.frame_count = frame_count;
    if (row.role != LockFunction::Role::kTakesOrShares)
      attempt_.is_shared = row.role == LockFunction::Role::kShares;
  }

  // The library's own frame may be unnamed, or gone after a tail call.
  void ReadCallFrom(size_t index) {
    for (const CallInFrame& call : frames_[index].calls()) {
      const LockFunction* row = call.is_current ? catalog_.FunctionRow(call.function) : nullptr;
      if (row == nullptr || row->role == LockFunction::Role::kWaitsWithout) continue;
      Apply(*row, index);
      if (const auto lock = call.first_argument()) attempt_.lock = LockExtent{Address{*lock}};
    }
  }

  void ReadLockFrame(size_t index, const LockFunction& row) {
    const LiveFrame& frame = frames_[index];
    const Variable* self = frame.variables.empty() ? nullptr : &frame.variables.front();
    if (!row.element.empty()) {
      if (attempt_.frame_count == 0 && self != nullptr) ReadElement(index, row, *self);
      return;
    }
    // A lock may be built on another, which is then not the one that is wanted.
    if (attempt_.kind != row.kind) attempt_ = {};
    Apply(row, index + 1);
    if (self != nullptr && self->is_parameter) {
      if (const auto lock = self->read().Pointer()) attempt_.lock = LockExtent{*lock};
    } else if (!attempt_.lock && index + 1 < frames_.size()) {
      ReadCallFrom(index + 1);
    }
  }

  void ReadElement(size_t index, const LockFunction& row, const Variable& self) {
    Apply(row, index + 1);
    if (const Type* container = self.type->target()) attempt_.container = container->name();
    const Variable* pointer = frames_[index].Find(row.element);
    const std::optional<Value> element =
        pointer != nullptr ? pointer->read().Pointee() : std::nullopt;
    const std::optional<Value> lock = element ? element->Member(row.element_lock) : std::nullopt;
    if (lock && lock->address()) attempt_.lock = LockExtent{*lock->address(), lock->type().size()};
  }

  void ReadGuardFrame(size_t index, const GuardType& row) {
    attempt_.frame_count = index + 1;
    if (!attempt_.is_shared && row.is_writer.empty()) attempt_.is_shared = row.is_shared;
    const std::optional<LockExtent> lock = LockOfGuardAt(index, row);
    if (!lock || lock->start == Address{}) return;
    // One of several, or one that the guard's lock wraps.
    if (attempt_.lock && !lock->Contains(attempt_.lock->start)) return;
    attempt_.lock = lock;
  }

  std::optional<LockExtent> LockOfGuardAt(size_t index, const GuardType& row) {
    const std::vector<Variable>& variables = frames_[index].variables;
    if (variables.empty() || (row.style == GuardType::Style::kTuple && variables.size() != 2))
      return std::nullopt;
    if (variables.size() > 1 && variables[1].is_parameter) {
      if (const auto lock = catalog_.LockBehind(variables[1].read(), row)) return lock;
    }
    if (const std::optional<Value> guard = variables[0].read().Pointee()) return SoleLockOf(*guard);
    // The caller's variable that is being constructed.
    if (index + 1 == frames_.size()) return std::nullopt;
    const LiveFrame& caller = frames_[index + 1];
    const auto is_new = [&](const Variable& each) { return each.line == caller.frame->line; };
    if (std::ranges::count_if(caller.variables, is_new) != 1) return std::nullopt;
    return SoleLockOf(std::ranges::find_if(caller.variables, is_new)->read());
  }

  std::optional<LockExtent> SoleLockOf(const Value& guard) {
    const std::vector<GuardPart>& parts = catalog_.GuardsIn(guard.type());
    if (parts.size() != 1) return std::nullopt;
    const GuardState state = catalog_.Read(guard, parts.front());
    return state.locks.size() == 1 ? state.locks.front() : std::nullopt;
  }

  const std::vector<LiveFrame>& frames_;
  GuardCatalog& catalog_;
  LockAttempt attempt_;
};

}  // namespace

std::optional<LockAttempt> FindLockAttempt(const LiveStack& stack, GuardCatalog& catalog) {
  return AttemptFinder(stack, catalog).Find();
}

}  // namespace waitgraph
