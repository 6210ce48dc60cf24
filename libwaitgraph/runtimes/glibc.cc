// glibc 2.28 and later. Nothing here needs its debug symbols, and whatever fails a check has no
// owner.
#include <linux/futex.h>

#include <algorithm>

#include "libwaitgraph/runtimes/call_table.h"
#include "libwaitgraph/runtimes/glibc_layouts.h"
#include "libwaitgraph/runtimes/runtimes.h"
#include "libwaitgraph/symbols/frame_pointer.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {
namespace glibc {
namespace {

std::optional<pid_t> MutexOwner(const Memory& memory, Address mutex) {
  const std::optional<Mutex> fields = memory.Read<Mutex>(mutex);
  if (!fields || (fields->kind & ~kKindBits) != 0) return std::nullopt;
  if ((fields->kind & (kRobust | kInheritsPriority)) != 0) {
    return static_cast<pid_t>(fields->word & FUTEX_TID_MASK);
  }
  if (fields->owner < 0 || fields->owner > kLargestTid) return std::nullopt;
  return fields->word != 0 ? fields->owner : 0;
}

const ThreadLayout& ThreadLayoutIn(const Memory& memory) {
  return ConventionsOf(&memory).is_x86() ? kX86ThreadLayout : kAarch64ThreadLayout;
}

// On x86-64 a descriptor points to itself. Elsewhere only its place in the list of threads, which
// comes just before the tid, vouches for it.
bool IsDescriptor(const Memory& memory, Address handle) {
  if (ConventionsOf(&memory).is_x86()) {
    const std::optional<ThreadHeader> header = memory.Read<ThreadHeader>(handle);
    return header && header->control_block == handle && header->self == handle;
  }
  const Address links = handle + kAarch64ThreadLayout.tid_offset - 2 * sizeof(Address);
  const std::optional<Address> next = memory.Read<Address>(links);
  return next && next != links && memory.Read<Address>(*next + sizeof(Address)) == links;
}

std::optional<pid_t> TidOf(const Memory& memory, Address handle) {
  if (!IsDescriptor(memory, handle)) return std::nullopt;
  const pid_t tid = memory.Read<pid_t>(handle + ThreadLayoutIn(memory).tid_offset).value_or(0);
  return tid > 0 && tid <= kLargestTid ? std::optional(tid) : std::nullopt;
}

Address CondvarAround(Address futex, const CondvarLayout& layout) {
  return Address{Raw(futex) / 8 * 8} - layout.futexes_offset;
}

std::vector<Address> CondvarsAround(Address futex) {
  std::vector<Address> condvars;
  condvars.reserve(kCondvarLayouts.size());
  for (const CondvarLayout& row : kCondvarLayouts) condvars.push_back(CondvarAround(futex, row));
  return condvars;
}

class FutexDecoder {
 public:
  FutexDecoder(const Scene& scene, const ThreadFacts& thread, const FutexWait& futex)
      : scene_(scene), memory_(scene.memory), thread_(thread), futex_(futex) {}

  std::optional<RuntimeWait> Decode() {
    // malloc, GLib and others wait on words that look like a mutex's. Their code tells them apart.
    if (!ReadCallers()) return std::nullopt;
    for (const auto attempt :
         {&FutexDecoder::AsJoin, &FutexDecoder::AsRwlock, &FutexDecoder::AsStreamLock,
          &FutexDecoder::AsMutex, &FutexDecoder::AsOnce}) {
      if (const std::optional<RuntimeWait> decoded = (this->*attempt)()) return decoded;
    }
    if (CallerIs("cond_destroy")) return RuntimeWait{ResourceKind::kCondvarWaiters, futex_.word};
    // Up to 2.40, a signal waits for those that earlier signals have woken to leave.
    if (CallerIs("cond_signal") || CallerIs("cond_broadcast")) {
      return RuntimeWait{ResourceKind::kCondvarWaiters,
                         CondvarAround(futex_.word, kCondvarReferences)};
    }
    if (CallerIs("pthread_cond_")) return RuntimeWait{ResourceKind::kCondvar, CondvarAddress()};
    if (CallerIs("barrier_wait"))
      return RuntimeWait{ResourceKind::kBarrier, futex_.word - sizeof(uint32_t)};
    if (IsSemaphore()) return RuntimeWait{ResourceKind::kSemaphore, futex_.word};
    return std::nullopt;
  }

 private:
  // Returns false if the thread sleeps in other code. A stripped libc names only its public
  // functions, and some of those leave by a tail call.
  bool ReadCallers() {
    constexpr size_t kFramesInsideLibc = 5;
    Symbolizer& symbolizer = scene_.symbols();
    const Module* home = symbolizer.ModuleAt(thread_.registers->pc);
    const std::string& sleeper = symbolizer.FunctionAt(thread_.registers->pc);
    const std::string_view file = home != nullptr ? BaseName(home->path) : "";
    const bool is_glibc_file = file.starts_with("libc.so") || file.starts_with("libc-2.") ||
                               file.starts_with("libpthread");
    const bool is_glibc_code = home != nullptr && !Contains(home->path, "musl") &&
                               sleeper != "syscall" &&
                               (is_glibc_file || Contains(sleeper, "__lll_") ||
                                Contains(sleeper, "__futex_") || Contains(sleeper, "pthread_"));
    if (!is_glibc_code) return false;
    // In a static program, the user's functions are in the same file.
    const bool has_users_code = !is_glibc_file && !scene_.runtimes.IsFoundation(file);
    Registers registers = *thread_.registers;
    Backtrace trace = symbolizer.Unwind(registers, memory_, kFramesInsideLibc);
    // Some systems build libc with frame pointers.
    if (symbolizer.ModuleAt(trace.pcs.back()) == home)
      trace = UnwindSleeper(symbolizer, registers, memory_, memory_, kFramesInsideLibc);
    for (const Address pc : trace.pcs) {
      const std::string& function = symbolizer.FunctionAt(pc);
      const bool is_users = has_users_code &&
                            !scene_.runtimes.IsLibraryFrame({.function = function}) &&
                            !function.starts_with("__");
      if (symbolizer.ModuleAt(pc) != home || is_users) break;
      callers_ += function + ";";
    }
    return true;
  }

  bool CallerIs(std::string_view part) const { return Contains(callers_, part); }

  bool IsLiveThread(pid_t inner_tid) const {
    return std::ranges::any_of(scene_.process.threads(), [&](const ThreadFacts& thread) {
      return thread.inner_tid == inner_tid && thread.state != RunState::kExited;
    });
  }

  // Up to 2.42 the word is the thread's tid field, and later its join state. Either is inside the
  // thread's descriptor, where no other shared futex is.
  std::optional<RuntimeWait> AsJoin() {
    if (futex_.is_private) return std::nullopt;
    const ThreadLayout& layout = ThreadLayoutIn(memory_);
    Address handle{(Raw(futex_.word) - layout.tid_offset) / kDescriptorAlignment *
                   kDescriptorAlignment};
    for (; Raw(futex_.word) - Raw(handle) < layout.largest_size;
         handle = handle - kDescriptorAlignment) {
      if (const std::optional<pid_t> tid = TidOf(memory_, handle)) {
        return RuntimeWait{ResourceKind::kThreadExit, handle, *tid};
      }
    }
    return std::nullopt;
  }

  std::optional<RuntimeWait> AsRwlock() {
    if (!CallerIs("rwlock")) return std::nullopt;
    const bool waits_to_read = CallerIs("rdlock");
    // A rwlock is aligned to 8, and only the writers' futex is not.
    uint64_t offset =
        Raw(futex_.word) % 8 != 0 ? offsetof(Rwlock, writers_futex) : offsetof(Rwlock, phase_futex);
    if (futex_.expected > kBehindWriter) offset = offsetof(Rwlock, readers);
    RuntimeWait wait{ResourceKind::kRwlock, futex_.word - offset, 0, waits_to_read,
                     !futex_.is_private};
    const std::optional<Rwlock> fields = memory_.Read<Rwlock>(wait.object);
    if (fields && futex_.expected == kBehindWriter && (fields->readers & kWritePhase) != 0 &&
        fields->padding == 0 && fields->writer < kLargestTid) {
      wait.owner = fields->writer;
    }
    return wait;
  }

  std::optional<RuntimeWait> AsStreamLock() {
    const std::optional<StreamLock> lock = memory_.Read<StreamLock>(futex_.word);
    if (!lock || !futex_.is_private || futex_.expected != kContended || lock->count < 0)
      return std::nullopt;
    const std::optional<pid_t> owner = TidOf(memory_, lock->owner);
    if (!owner) return std::nullopt;
    return RuntimeWait{ResourceKind::kStreamLock, futex_.word, *owner};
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

  std::optional<RuntimeWait> AsMutex() {
    const std::optional<Mutex> mutex = memory_.Read<Mutex>(futex_.word);
    const std::optional<pid_t> owner = MutexOwner(memory_, futex_.word);
    if (!mutex || !owner || !FitsFutex(*mutex) || CallerIs("lock_wait_private"))
      return std::nullopt;
    // Without a name from the stack, the fields alone must be convincing.
    const bool is_convincing = mutex->users > 0 && mutex->users < kLargestTid &&
                               (IsLiveThread(*owner) || (mutex->kind & kRobust) != 0);
    if (!CallerIs("mutex_") && !is_convincing) return std::nullopt;
    const Module* home = scene_.symbols().ModuleAt(futex_.word);
    const bool is_loaders = home != nullptr && BaseName(home->path).starts_with("ld-");
    // glibc marks every robust mutex as process-shared, wherever it is.
    const Mapping* mapping = scene_.process.MappingAt(futex_.word);
    return RuntimeWait{
        is_loaders ? ResourceKind::kLoaderLock : ResourceKind::kMutex, futex_.word, *owner, false,
        (mutex->kind & kProcessShared) != 0 && mapping != nullptr && mapping->is_shared};
  }

  // The flag has no owner field. But since 2.34 the initialiser's frame holds a clean-up record, of
  // a function beside the waiter's code and the flag's address, just above a return into that code.
  bool RunsInitialiser(const ThreadFacts& thread) const {
    constexpr size_t kStackWords = 8192;
    constexpr size_t kFrameWords = 16;
    constexpr uint64_t kNearby = 512;
    if (!thread.registers) return false;
    const auto is_nearby = [&](uint64_t word) {
      return word + kNearby - Raw(thread_.registers->pc) < 2 * kNearby;
    };
    const Address sp = thread.registers->sp();
    const Mapping* stack = scene_.process.MappingAt(sp);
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

  std::optional<RuntimeWait> AsOnce() {
    constexpr uint32_t kInProgress = 1;
    // The waiting function is not public, so any name but its own rules it out.
    const bool is_unnamed = callers_.find_first_not_of(';') == std::string::npos;
    if (!futex_.is_private || futex_.has_timeout || (futex_.expected & 3) != kInProgress ||
        (!is_unnamed && !CallerIs("once"))) {
      return std::nullopt;
    }
    std::vector<pid_t> runners;
    for (const ThreadFacts& thread : scene_.process.threads()) {
      if (RunsInitialiser(thread)) runners.push_back(thread.inner_tid);
    }
    return RuntimeWait{ResourceKind::kOnce, futex_.word, runners.size() == 1 ? runners.front() : 0};
  }

  // The value, which is 0, and then the number of waiters.
  bool IsSemaphore() const {
    const uint32_t waiters = memory_.Read<uint32_t>(futex_.word + sizeof(uint32_t)).value_or(0);
    return CallerIs("sem_") || (futex_.expected == 0 && Raw(futex_.word) % 8 == 0 && waiters > 0 &&
                                waiters < kLargestTid);
  }

  Address CondvarAddress() const {
    const Address longer = CondvarAround(futex_.word, kCondvarLayouts[0]);
    const std::optional<LongCondvar> fields = memory_.Read<LongCondvar>(longer);
    return fields && fields->IsConsistent(Raw(futex_.word) % 8 / sizeof(uint32_t))
               ? longer
               : CondvarAround(futex_.word, kCondvarLayouts[1]);
  }

  const Scene& scene_;
  const Memory& memory_;
  const ThreadFacts& thread_;
  const FutexWait& futex_;
  std::string callers_;
};

std::optional<RuntimeWait> ExplainFutex(const Scene& scene, const ThreadFacts& thread,
                                        const FutexWait& futex) {
  return FutexDecoder(scene, thread, futex).Decode();
}

// A stream's lock is recursive, but only once its owner has been written.
std::vector<LockedCalls> CallsUnderLocks() {
  constexpr ResourceKind kKind = ResourceKind::kLibcLock;
  return {
      {kKind,
       "for the time zone",
       {"tzset", "__tz*", "localtime", "localtime_r", "__localtime_r", "gmtime", "gmtime_r",
        "__gmtime_r", "mktime", "timelocal", "ctime", "ctime_r"}},
      {kKind,
       "for syslog",
       {"syslog", "vsyslog", "__syslog_chk", "__vsyslog*", "openlog", "closelog"}},
      {kKind, "for the environment", {"setenv", "unsetenv", "putenv", "clearenv"}},
      {kKind, "for exit handlers", {"__cxa_atexit", "__cxa_finalize", "on_exit", "exit"}},
      {kKind, "for random numbers", {"rand", "srand", "random", "srandom"}},
      {kKind,
       "for stdio",
       {"_IO_*",       "printf", "fprintf", "vprintf", "vfprintf", "__printf_chk", "__fprintf_chk",
        "__vfprintf*", "puts",   "fputs",   "putc",    "fputc",    "putchar",      "fwrite",
        "fflush",      "fopen",  "fopen64", "fclose",  "fgets",    "fread",        "perror"}}};
}

}  // namespace
}  // namespace glibc

namespace {

GuardRows GlibcGuards() {
  using enum LockFunction::Role;
  using enum ResourceKind;
  return {.functions = {{"pthread_mutex_lock", kTakes, kMutex},
                        {"pthread_rwlock_wrlock", kTakes, kRwlock},
                        {"pthread_rwlock_rdlock", kShares, kRwlock},
                        {"pthread_cond_wait", kWaitsWithout},
                        {"pthread_cond_timedwait", kWaitsWithout},
                        {"pthread_cond_clockwait", kWaitsWithout}}};
}

const CallTable* GlibcCalls() {
  using namespace call_traits;
  static const CallTable kCalls{
      .calls = {
          {.functions = {"*pthread_barrier_destroy"},
           .awaited = "the threads at the barrier to leave it",
           .traits = kMeantToEnd | kNeedsSleepers,
           .advice =
               "destroy a barrier only once its last round is complete: join its threads first."},
          {.functions = {"*pthread_cond_destroy"},
           .awaited = "the waiters to leave the condition variable",
           .traits = kMeantToEnd | kNeedsSleepers,
           .advice = "wake and join every waiter before destroying a condition variable."},
      }};
  return &kCalls;
}

}  // namespace

Runtime GlibcRuntime() {
  return {.frames = {.modules = {"libc.so*", "libc-2.*", "libpthread*", "libdl.so*", "ld-linux*",
                                 "ld-2.*"},
                     .functions_without_source = {"_start", "__libc_*", "__lll_*", "__pthread_*",
                                                  "__futex_*", "pthread_*", "start_thread*",
                                                  "__clone*"},
                     .is_foundation = true},
          .owner_fields = {{ResourceKind::kMutex, glibc::MutexOwner, /*overrules_ledger=*/true}},
          .guards = GlibcGuards(),
          .calls = GlibcCalls(),
          .explain_futex = glibc::ExplainFutex,
          .locked_calls = glibc::CallsUnderLocks(),
          .tid_of = glibc::TidOf,
          .condvars_around = glibc::CondvarsAround};
}

}  // namespace waitgraph
