#include "libwaitgraph/capture/glibc.h"

#include <linux/futex.h>

#include <algorithm>

#include "libwaitgraph/symbols/names.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph::glibc {
namespace {

// The start of pthread_mutex_t. Static initialisers fix this layout for good.
struct Mutex {
  uint32_t word;
  uint32_t count;
  int32_t owner;
  uint32_t users;
  uint32_t kind;
};

constexpr uint32_t kRecursive = 1;
constexpr uint32_t kTypeBits = 3;
constexpr uint32_t kRobust = 16;
constexpr uint32_t kInheritsPriority = 32;
constexpr uint32_t kProtectsPriority = 64;
constexpr uint32_t kProcessShared = 128;
constexpr uint32_t kKindBits = 0x3f3;  // Those, and two for lock elision.
constexpr uint32_t kContended = 2;

struct Rwlock {
  uint32_t readers;
  uint32_t writers;
  uint32_t phase_futex;
  uint32_t writers_futex;
  uint64_t padding;
  int32_t writer;
  int32_t is_shared;
};

constexpr uint32_t kWritePhase = 1;    // In `readers`.
constexpr uint32_t kBehindWriter = 3;  // The value of either futex: a writer, and a waiter.

struct StreamLock {
  uint32_t word;
  int32_t count;
  Address owner;
};

// The start of struct pthread, which the thread pointer's ABI fixes.
struct ThreadHeader {
  Address control_block;
  Address tls;
  Address self;
};

constexpr uint64_t kTidOffset = 0x2d0;
constexpr uint64_t kDescriptorAlignment = 64;
constexpr uint64_t kDescriptorSize = 0xa00;  // At most.
constexpr pid_t kLargestTid = 1 << 22;

// A condition variable's two futexes moved from 40 and 44 to 32 and 36.
constexpr int kShorterCondvarSince = 41;

class FutexDecoder {
 public:
  FutexDecoder(Target& target, const ThreadState& thread, const FutexWait& futex)
      : target_(target), memory_(*target.memory), thread_(thread), futex_(futex) {}

  DecodedWait Decode() {
    // malloc, GLib and others wait on words that look like a mutex's. Their code tells them apart.
    ReadCallers();
    if (!is_glibc_code_) return {.object = futex_.word};
    for (const auto attempt :
         {&FutexDecoder::AsJoin, &FutexDecoder::AsRwlock, &FutexDecoder::AsStreamLock,
          &FutexDecoder::AsMutex, &FutexDecoder::AsOnce}) {
      if (const std::optional<DecodedWait> decoded = (this->*attempt)()) return *decoded;
    }
    if (CallerIs("cond_destroy")) return {ResourceKind::kCondvarWaiters, futex_.word};
    if (CallerIs("pthread_cond_")) return {ResourceKind::kCondvar, CondvarAddress()};
    if (CallerIs("barrier_wait")) return {ResourceKind::kBarrier, futex_.word - sizeof(uint32_t)};
    return {IsSemaphore() ? ResourceKind::kSemaphore : ResourceKind::kFutex, futex_.word};
  }

 private:
  // A stripped libc names only its public functions, and some of those leave by a tail call.
  void ReadCallers() {
    constexpr size_t kFramesInsideLibc = 5;
    Symbolizer& symbolizer = target_.symbolizer();
    const Module* home = symbolizer.ModuleAt(thread_.registers->pc);
    const std::string& sleeper = symbolizer.FunctionAt(thread_.registers->pc);
    const std::string_view file = home != nullptr ? BaseName(home->path) : "";
    is_glibc_code_ = home != nullptr && sleeper != "syscall" &&
                     (file.starts_with("libc.so") || file.starts_with("libc-2.") ||
                      file.starts_with("libpthread") || Contains(sleeper, "__lll_") ||
                      Contains(sleeper, "__futex_") || Contains(sleeper, "pthread_"));
    if (!is_glibc_code_) return;
    for (const Address pc : symbolizer.Unwind(*thread_.registers, memory_, kFramesInsideLibc).pcs) {
      const std::string& function = symbolizer.FunctionAt(pc);
      const bool is_users = !IsRuntimeModule(file) && !IsLibraryFrame({.function = function}) &&
                            !function.starts_with("__");
      if (symbolizer.ModuleAt(pc) != home || is_users) break;
      callers_ += function + ";";
    }
  }

  bool CallerIs(std::string_view part) const { return Contains(callers_, part); }

  bool IsLiveThread(pid_t inner_tid) const {
    return std::ranges::any_of(target_.threads, [&](const ThreadState& thread) {
      return thread.inner_tid == inner_tid && thread.state != RunState::kExited;
    });
  }

  // Up to 2.42 the word is the thread's tid field, and later its join state. Either is inside the
  // thread's descriptor, where no other shared futex is.
  std::optional<DecodedWait> AsJoin() {
    if (futex_.is_private) return std::nullopt;
    Address handle{(Raw(futex_.word) - kTidOffset) / kDescriptorAlignment * kDescriptorAlignment};
    for (; Raw(futex_.word) - Raw(handle) < kDescriptorSize;
         handle = handle - kDescriptorAlignment) {
      if (const std::optional<pid_t> tid = TidOf(memory_, handle)) {
        return DecodedWait{ResourceKind::kThreadExit, handle, *tid};
      }
    }
    return std::nullopt;
  }

  std::optional<DecodedWait> AsRwlock() {
    if (!CallerIs("rwlock")) return std::nullopt;
    const bool waits_to_read = CallerIs("rdlock");
    // A rwlock is aligned to 8, and only the writers' futex is not.
    uint64_t offset =
        Raw(futex_.word) % 8 != 0 ? offsetof(Rwlock, writers_futex) : offsetof(Rwlock, phase_futex);
    if (futex_.expected > kBehindWriter) offset = offsetof(Rwlock, readers);
    DecodedWait wait{ResourceKind::kRwlock, futex_.word - offset, 0, waits_to_read,
                     !futex_.is_private};
    const std::optional<Rwlock> fields = memory_.Read<Rwlock>(wait.object);
    if (fields && futex_.expected == kBehindWriter && (fields->readers & kWritePhase) != 0 &&
        fields->padding == 0 && fields->writer < kLargestTid) {
      wait.owner = fields->writer;
    }
    return wait;
  }

  std::optional<DecodedWait> AsStreamLock() {
    const std::optional<StreamLock> lock = memory_.Read<StreamLock>(futex_.word);
    if (!lock || !futex_.is_private || futex_.expected != kContended || lock->count < 0)
      return std::nullopt;
    const std::optional<pid_t> owner = TidOf(memory_, lock->owner);
    if (!owner) return std::nullopt;
    return DecodedWait{ResourceKind::kStreamLock, futex_.word, *owner};
  }

  bool FitsFutex(const Mutex& mutex) const {
    if ((mutex.kind & kInheritsPriority) != 0 || futex_.inherits_priority) {
      return (mutex.kind & kInheritsPriority) != 0 && futex_.inherits_priority;
    }
    if ((mutex.kind & kRobust) != 0) return (futex_.expected & FUTEX_WAITERS) != 0;
    const uint32_t state =
        (mutex.kind & kProtectsPriority) != 0 ? futex_.expected & 3 : futex_.expected;
    return state == kContended && futex_.is_private == ((mutex.kind & kProcessShared) == 0) &&
           (mutex.count == 0 || (mutex.kind & kTypeBits) == kRecursive);
  }

  std::optional<DecodedWait> AsMutex() {
    const std::optional<Mutex> mutex = memory_.Read<Mutex>(futex_.word);
    const std::optional<pid_t> owner = MutexOwner(memory_, futex_.word);
    if (!mutex || !owner || !FitsFutex(*mutex) || CallerIs("lock_wait_private"))
      return std::nullopt;
    // Without a name from the stack, the fields alone must be convincing.
    const bool is_convincing = mutex->users > 0 && mutex->users < kLargestTid &&
                               (IsLiveThread(*owner) || (mutex->kind & kRobust) != 0);
    if (!CallerIs("mutex_") && !is_convincing) return std::nullopt;
    const Module* home = target_.symbolizer().ModuleAt(futex_.word);
    const bool is_loaders = home != nullptr && BaseName(home->path).starts_with("ld-");
    // glibc marks every robust mutex as process-shared, wherever it is.
    const Mapping* mapping = target_.MappingAt(futex_.word);
    return DecodedWait{
        is_loaders ? ResourceKind::kLoaderLock : ResourceKind::kMutex, futex_.word, *owner, false,
        (mutex->kind & kProcessShared) != 0 && mapping != nullptr && mapping->is_shared};
  }

  // The flag has no owner field. But since 2.34 the initialiser's frame holds a clean-up record, of
  // a function beside the waiter's code and the flag's address, just above a return into that code.
  bool RunsInitialiser(const ThreadState& thread) const {
    constexpr size_t kStackWords = 8192;
    constexpr size_t kFrameWords = 16;
    constexpr uint64_t kNearby = 512;
    if (!thread.registers) return false;
    const auto is_nearby = [&](uint64_t word) {
      return word + kNearby - Raw(thread_.registers->pc) < 2 * kNearby;
    };
    const Address sp = thread.registers->sp();
    const Mapping* stack = target_.MappingAt(sp);
    const auto words = memory_.ReadArray<uint64_t>(
        sp, stack != nullptr ? std::min<size_t>(kStackWords, (Raw(stack->end) - Raw(sp)) / 8)
                             : kStackWords);
    for (size_t i = 0; i + 1 < words.size(); ++i) {
      if (words[i + 1] == Raw(futex_.word) && is_nearby(words[i]) &&
          std::any_of(&words[i - std::min(i, kFrameWords)], &words[i], is_nearby)) {
        return true;
      }
    }
    return false;
  }

  std::optional<DecodedWait> AsOnce() {
    constexpr uint32_t kInProgress = 1;
    // The waiting function is not public, so any name but its own rules it out.
    const bool is_unnamed = callers_.find_first_not_of(';') == std::string::npos;
    if (!futex_.is_private || futex_.has_timeout || (futex_.expected & 3) != kInProgress ||
        (!is_unnamed && !CallerIs("once"))) {
      return std::nullopt;
    }
    std::vector<pid_t> runners;
    for (const ThreadState& thread : target_.threads) {
      if (RunsInitialiser(thread)) runners.push_back(thread.inner_tid);
    }
    return DecodedWait{ResourceKind::kOnce, futex_.word, runners.size() == 1 ? runners.front() : 0};
  }

  // The value, which is 0, and then the number of waiters.
  bool IsSemaphore() const {
    const uint32_t waiters = memory_.Read<uint32_t>(futex_.word + sizeof(uint32_t)).value_or(0);
    return CallerIs("sem_") || (futex_.expected == 0 && Raw(futex_.word) % 8 == 0 && waiters > 0 &&
                                waiters < kLargestTid);
  }

  Address CondvarAddress() {
    std::optional<int>& minor = target_.glibc_minor_version;
    if (!minor) {
      constexpr std::string_view kBanner = "release version 2.";
      const std::string_view libc = target_.symbolizer().FileContentsAt(thread_.registers->pc);
      const size_t at = libc.find(kBanner);
      minor = at == std::string_view::npos
                  ? 0
                  : ParseNumber<int>(libc.substr(at + kBanner.size(), 2)).value_or(0);
    }
    return PossibleCondvars(futex_.word).at(*minor >= kShorterCondvarSince ? 1 : 0);
  }

  Target& target_;
  const Memory& memory_;
  const ThreadState& thread_;
  const FutexWait& futex_;
  bool is_glibc_code_ = false;
  std::string callers_;
};

}  // namespace

std::optional<pid_t> MutexOwner(const Memory& memory, Address mutex) {
  const std::optional<Mutex> fields = memory.Read<Mutex>(mutex);
  if (!fields || (fields->kind & ~kKindBits) != 0) return std::nullopt;
  if ((fields->kind & (kRobust | kInheritsPriority)) != 0) {
    return static_cast<pid_t>(fields->word & FUTEX_TID_MASK);
  }
  if (fields->owner < 0 || fields->owner > kLargestTid) return std::nullopt;
  return fields->word != 0 ? fields->owner : 0;
}

std::optional<pid_t> TidOf(const Memory& memory, Address handle) {
  const std::optional<ThreadHeader> header = memory.Read<ThreadHeader>(handle);
  if (!header || header->control_block != handle || header->self != handle) return std::nullopt;
  const pid_t tid = memory.Read<pid_t>(handle + kTidOffset).value_or(0);
  return tid > 0 && tid <= kLargestTid ? std::optional(tid) : std::nullopt;
}

std::vector<Address> PossibleCondvars(Address futex) {
  const Address pair{Raw(futex) / 8 * 8};
  return {pair - 40, pair - 32};
}

DecodedWait DecodeFutexWait(Target& target, const ThreadState& thread, const FutexWait& futex) {
  return FutexDecoder(target, thread, futex).Decode();
}

}  // namespace waitgraph::glibc
