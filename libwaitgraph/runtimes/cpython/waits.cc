#include "libwaitgraph/runtimes/cpython/waits.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>

#include "libwaitgraph/runtimes/cpython/code_tables.h"
#include "libwaitgraph/runtimes/runtimes.h"

namespace waitgraph::cpython {
namespace {

constexpr std::string_view kRlockType = "_thread.RLock";

bool IsConditionWait(const Call& call) { return call.code->IsThreadings("Condition.wait"); }

}  // namespace

bool Waits::IsLock(Address object) {
  return objects_.IsA(object, "_thread.lock") || objects_.IsA(object, kRlockType);
}

// Null for anything else.
Address Waits::LockOf(Address lock_or_condition) {
  const Address lock = objects_.IsA(lock_or_condition, "Condition")
                           ? objects_.Attribute(lock_or_condition, "_lock")
                           : lock_or_condition;
  return IsLock(lock) ? lock : Address{};
}

Address Waits::SelfOf(const Call& call) {
  const std::vector<Address> locals = threads_.Locals(call);
  return locals.empty() ? Address{} : locals.front();
}

const Calls& Waits::CallsOf(pid_t tid) {
  const auto [entry, is_new] = calls_.try_emplace(tid);
  if (is_new) entry->second = threads_.CallsOf(tid);
  return entry->second;
}

// The user's names say more than the library's, a global or an attribute more than a local, and the
// object's own more than that of a Condition around it.
std::string Waits::NameIn(const Calls& stack, Address object) {
  constexpr size_t kFramesSearched = 8;
  std::string name;
  std::tuple<bool, bool, bool> best;
  const auto consider = [&](const Call& call, const Binding& binding) {
    const Code& code = *call.code;
    const bool is_local =
        binding.owner == Address{} && std::ranges::count(code.local_names, binding.name) > 0;
    const std::tuple rank(!code.is_standard, !is_local, binding.value == object);
    // A local may be a parameter, and the library's inner names are far from what the user called.
    const bool prefers_outer = is_local || code.is_standard;
    if ((is_local && code.is_standard) || rank < best || (rank == best && !prefers_outer)) return;
    best = rank;
    const std::string owner = objects_.TypeName(binding.owner);
    name = (owner.empty() || owner == "module" ? "" : owner + ".") + objects_.Text(binding.name);
  };
  // The main thread, which comes last, has usually made what it hands to the others.
  const pid_t main = threads_.states().empty() ? 0 : threads_.states().back().tid;
  for (const Calls* each : {&stack, &CallsOf(main)}) {
    for (const Call& call :
         std::span(each->calls).first(std::min(each->calls.size(), kFramesSearched))) {
      for (const Binding& binding : threads_.BindingsOf(call)) {
        if (binding.value == object || LockOf(binding.value) == object) consider(call, binding);
      }
    }
  }
  return name;
}

std::string Waits::NameOfThread(pid_t tid) {
  for (const Call& call : CallsOf(tid).calls) {
    if (call.code->IsThreadings("Thread._bootstrap_inner"))
      return objects_.Text(objects_.Attribute(SelfOf(call), "_name"));
  }
  return "";
}

// A PyMutex is found from its waiter's semaphore. An older lock points to its semaphore, and it or
// its method is among the operands of the call that waits.
Address Waits::FindAwaitedLock(const Call& innermost, Address semaphore) {
  const Address mutex = objects_.Pointer(semaphore - kParkedOnBefore);
  if (objects_.layout().has_debug_offsets && IsLock(mutex - kLockBody) &&
      (objects_.scene().memory.Read<uint8_t>(mutex).value_or(0) & kHasParked) != 0) {
    return mutex - kLockBody;
  }
  for (const Address operand : threads_.ValueStack(innermost)) {
    for (const Address lock : {operand, objects_.AsMethod(operand).self}) {
      if (IsLock(lock) && objects_.Pointer(lock + kLockBody) == semaphore) return lock;
    }
  }
  return {};
}

pid_t Waits::FindJoinedByHandle(Address semaphore) {
  if (!objects_.layout().has_debug_offsets) return 0;
  const Address event = objects_.Pointer(semaphore - kParkedOnBefore);
  const auto handle = objects_.scene().memory.Read<ThreadHandleTail>(
      event - offsetof(ThreadHandleTail, is_exiting));
  // The main thread's handle has only the ident.
  if (!handle || handle->is_exiting != kHasParked ||
      (handle->has_os_handle == 1 ? handle->os_handle != handle->ident
                                  : handle->has_os_handle != 0)) {
    return 0;
  }
  const auto joined =
      std::ranges::find(threads_.states(), Address{handle->ident}, &Threads::State::handle);
  return joined != threads_.states().end() ? joined->tid : 0;
}

// Each thread holds a lock for life, to which its state has a weak reference.
pid_t Waits::FindJoinedByLock(Address lock) {
  const uint64_t offset = objects_.layout().on_delete_data;
  if (offset == 0) return 0;
  if (!life_locks_) {
    life_locks_.emplace();
    for (const Threads::State& state : threads_.states()) {
      const Address reference = objects_.Pointer(state.address + offset);
      life_locks_->emplace(objects_.Pointer(reference + kReferent), state.tid);
    }
  }
  const auto joined = life_locks_->find(lock);
  return joined != life_locks_->end() ? joined->second : 0;
}

// It goes by the Event, Queue or the like that the Condition is part of.
InterpretedWait Waits::DescribeCondition(const Calls& stack) {
  Address object = SelfOf(stack.calls.front());
  if (stack.calls.size() > 1 && stack.calls[1].code->is_standard) {
    const Address whole = SelfOf(stack.calls[1]);
    if (std::ranges::count(objects_.Attributes(whole), object, &Objects::Entry::value) > 0)
      object = whole;
  }
  const std::string name = NameIn(stack, object);
  return {.kind = ResourceKind::kPythonCondition,
          .object = object,
          .name = fmt::format("{} {}", objects_.TypeName(object),
                              name.empty() ? fmt::format("{:#x}", Raw(object)) : name)};
}

// A block keeps its __exit__ on the value stack: as a bound method or, since 3.14, as a function
// and then its self. The exception table tells which slots are in use, and where each block began.
void Waits::AddBlocks(pid_t tid, const Calls& stack, size_t index,
                      const std::vector<Address>& let_go) {
  const Call& call = stack.calls[index];
  const std::vector<Handler> handlers = HandlersAround(call.code->exception_table, call.position);
  if (handlers.empty()) return;
  const std::vector<Address> slots = threads_.ValueStack(call);
  for (const Handler& handler : handlers) {
    if (!handler.keeps_position || handler.depth == 0 ||
        handler.depth > std::min<uint64_t>(slots.size(), handlers.front().depth)) {
      continue;
    }
    Objects::Method exit = objects_.AsMethod(slots[handler.depth - 1]);
    if (exit.self == Address{} && handler.depth > 1) {
      const Address function = slots[handler.depth - 2];
      const std::string type = objects_.TypeName(function);
      if (type != "function" && type != "method_descriptor") continue;
      const uint64_t name = type == "function" ? kFunctionName : kDescriptorName;
      exit = {objects_.Text(objects_.Pointer(function + name)), slots[handler.depth - 1]};
    }
    const Address lock = exit.name == "__exit__" ? LockOf(exit.self) : Address{};
    if (lock == Address{} || std::ranges::count(let_go, lock) > 0) continue;
    Block block{tid, {Call{.code = call.code, .position = handler.target + 1}.Describe()}};
    for (const Call& caller : std::span(stack.calls).subspan(index + 1))
      block.entered_at.push_back(caller.Describe());
    // Of a recursive lock, the outermost block is the one to show.
    std::vector<Block>& known = (*blocks_)[lock];
    if (!known.empty() && known.back().tid == tid) known.pop_back();
    known.push_back(std::move(block));
  }
}

void Waits::AddBlocksOf(pid_t tid) {
  const Calls& stack = CallsOf(tid);
  if (!stack.is_whole) return;
  // A condition wait has released its lock, whatever blocks are around it.
  std::vector<Address> let_go;
  for (size_t i = 0; i < stack.calls.size(); ++i) {
    if (IsConditionWait(stack.calls[i])) {
      let_go.push_back(LockOf(SelfOf(stack.calls[i])));
      if (let_go.back() == Address{}) break;
    }
    AddBlocks(tid, stack, i, let_go);
  }
  // The slots of a thread that has moved meanwhile may be of any moment.
  if (threads_.CallsOf(tid) == stack) return;
  for (auto& [lock, blocks] : *blocks_)
    std::erase_if(blocks, [&](const Block& block) { return block.tid == tid; });
}

const std::vector<Waits::Block>& Waits::BlocksOn(Address lock) {
  if (!blocks_) {
    blocks_.emplace();
    std::set<pid_t> tids;
    for (const Threads::State& state : threads_.states()) {
      if (tids.insert(state.tid).second) AddBlocksOf(state.tid);
    }
  }
  return (*blocks_)[lock];
}

// Those that a frame of any thread has in scope while it calls some `release`, or whose method of
// that name it has been handed, as a Timer may be.
const std::set<Address>& Waits::LocksReleasedByHand() {
  if (released_by_hand_) return *released_by_hand_;
  std::set<Address>& locks = released_by_hand_.emplace();
  std::map<const Code*, bool> calls_release;
  for (const Threads::State& state : threads_.states()) {
    for (const Call& call : CallsOf(state.tid).calls) {
      // A Condition's own use of its lock is accounted for.
      if (call.code->is_standard && call.code->function.starts_with("Condition.")) continue;
      const auto [entry, is_new] = calls_release.try_emplace(call.code);
      if (is_new) {
        entry->second = std::ranges::any_of(call.code->other_names, [&](Address name) {
          return objects_.Text(name).starts_with("release");
        });
      }
      for (const Binding& binding : threads_.BindingsOf(call)) {
        const Objects::Method method = objects_.AsMethod(binding.value);
        if (method.name.starts_with("release")) locks.insert(method.self);
        if (entry->second) locks.insert(LockOf(binding.value));
      }
    }
  }
  return locks;
}

void Waits::FindRlockOwner(InterpretedWait& rlock) {
  const Scene& scene = objects_.scene();
  const Address owner = objects_.Pointer(rlock.object + kRlockOwner);
  rlock.owner = scene.runtimes.TidOf(scene.memory, owner).value_or(0);
  // libc keeps the descriptor of a thread that is gone, which starts with its own address. A new
  // thread may be given it, and would then count as the owner.
  if (rlock.owner == 0 && owner != Address{} && objects_.Pointer(owner) == owner &&
      objects_.Pointer(rlock.object + kRlockOwner) == owner &&
      std::ranges::count(threads_.states(), owner, &Threads::State::handle) == 0) {
    rlock.is_owner_gone = true;
    rlock.confidence = Confidence::kInferred;
  }
}

InterpretedWait Waits::DescribeLock(const Calls& stack, Address lock) {
  InterpretedWait wait{
      .kind = ResourceKind::kPythonLock, .object = lock, .name = NameIn(stack, lock)};
  const std::vector<Block>& blocks = BlocksOn(lock);
  if (objects_.IsA(lock, kRlockType)) {
    wait.kind = ResourceKind::kPythonRlock;
    FindRlockOwner(wait);
  } else if (blocks.size() == 1 && !LocksReleasedByHand().contains(lock)) {
    wait.owner = blocks.front().tid;
    wait.confidence = Confidence::kInferred;
  }
  const auto own = std::ranges::find(blocks, wait.owner, &Block::tid);
  if (own != blocks.end()) wait.taken_at = own->entered_at;
  return wait;
}

std::optional<InterpretedWait> Waits::Explain(pid_t tid, Address semaphore) {
  const Calls& stack = CallsOf(tid);
  const Address lock =
      stack.calls.empty() ? Address{} : FindAwaitedLock(stack.calls.front(), semaphore);
  const pid_t joined = lock == Address{} ? FindJoinedByHandle(semaphore) : FindJoinedByLock(lock);
  if (joined != 0) return InterpretedWait{.kind = ResourceKind::kThreadExit, .owner = joined};
  if (lock == Address{}) return std::nullopt;
  // It parks on a new Lock, which it has just taken itself.
  if (IsConditionWait(stack.calls.front()) && !objects_.IsA(lock, kRlockType))
    return DescribeCondition(stack);
  const auto [entry, is_new] = locks_.try_emplace(lock);
  if (is_new) entry->second = DescribeLock(stack, lock);
  return entry->second;
}

}  // namespace waitgraph::cpython
