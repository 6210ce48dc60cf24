#include "libwaitgraph/model/describe.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <vector>

#include "libwaitgraph/model/fields.h"

namespace waitgraph {
namespace {

// The words of the last part of a name: "db::MutexLock::MutexLock(Mutex*)" gives mutex and lock.
std::vector<std::string> OwnNameWords(std::string_view function) {
  std::string name;
  int depth = 0;
  for (const char letter : function) {
    if (letter == '<' || letter == '(') ++depth;
    if (depth == 0 && letter == ':') name.clear();
    if (depth == 0 && letter != ':') name += letter;
    if (letter == '>' || letter == ')') --depth;
  }
  std::vector<std::string> words(1);
  char previous = '_';
  for (const char letter : name) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool starts_word =
        absl::ascii_isupper(byte) && absl::ascii_islower(static_cast<unsigned char>(previous));
    if ((letter == '_' || starts_word) && !words.back().empty()) words.emplace_back();
    if (letter != '_') words.back() += absl::ascii_tolower(byte);
    previous = letter;
  }
  return words;
}

// Code bases wrap their mutexes, and every acquisition would then have the same place.
bool IsLockWrapper(const Frame& frame) {
  static const std::set<std::string_view> kVerbs = {"lock",   "locker", "guard",  "acquire",
                                                    "rdlock", "wrlock", "trylock"};
  static const std::set<std::string_view> kQualifiers = {
      "try",    "shared", "read", "write",  "reader",    "writer", "mutex",
      "scoped", "auto",   "spin", "unique", "exclusive", "rw",     "internal"};
  const std::vector<std::string> words = OwnNameWords(frame.function);
  const auto is_verb = [](const std::string& word) { return kVerbs.contains(word); };
  return std::ranges::any_of(words, is_verb) &&
         std::ranges::all_of(words, [&](const std::string& word) {
           return is_verb(word) || kQualifiers.contains(word);
         });
}

}  // namespace

bool IsLock(ResourceKind kind) { return kind <= ResourceKind::kFileLock; }

bool IsGlobal(ResourceKind kind) {
  return kind == ResourceKind::kNamedLock ||
         (kind >= ResourceKind::kRemoteCall && kind <= ResourceKind::kSessionClient);
}

std::string_view NounFor(ResourceKind kind) {
  switch (kind) {
    // clang-format off
    case ResourceKind::kMutex: return "mutex";
    case ResourceKind::kRwlock: return "rwlock";
    case ResourceKind::kSpinlock: return "spinlock";
    case ResourceKind::kOnce: return "once flag";
    case ResourceKind::kStaticGuard: return "the initialisation of static";
    case ResourceKind::kCustomLock: return "lock";
    case ResourceKind::kGlibMutex: return "GMutex";
    case ResourceKind::kQtMutex: return "QMutex";
    case ResourceKind::kQtRwlock: return "QReadWriteLock";
    case ResourceKind::kAbslMutex: return "absl::Mutex";
    case ResourceKind::kOpenMpLock: return "OpenMP lock";
    case ResourceKind::kDispatchQueue: return "dispatch queue";
    case ResourceKind::kRustMutex: return "Rust Mutex";
    case ResourceKind::kRustRwlock: return "Rust RwLock";
    case ResourceKind::kGil: return "Python's GIL";
    case ResourceKind::kLoaderLock: return "the dynamic loader's lock";
    case ResourceKind::kStreamLock: return "the stdio FILE lock";
    case ResourceKind::kAsyncLock: return "async lock";
    case ResourceKind::kNamedLock: return "named lock";
    case ResourceKind::kDatabaseLock: return "the database lock on";
    case ResourceKind::kFileLock: return "the lock on file";
    case ResourceKind::kCondvar: return "condition variable";
    case ResourceKind::kCondvarWaiters: return "the waiters to leave condition variable";
    case ResourceKind::kSemaphore: return "semaphore";
    case ResourceKind::kBarrier: return "barrier";
    case ResourceKind::kFuture: return "future";
    case ResourceKind::kFutex: return "futex";
    case ResourceKind::kDispatchGroup: return "dispatch group";
    case ResourceKind::kThreadExit: case ResourceKind::kProcessExit: return "the exit of";
    case ResourceKind::kAnyThread: return "any thread of";
    case ResourceKind::kExecutor: return "executor";
    case ResourceKind::kPipeData: return "data in empty";
    case ResourceKind::kPipeRoom: return "room in full";
    case ResourceKind::kSocketData: return "data on";
    case ResourceKind::kSocketRoom: return "room in full";
    case ResourceKind::kRemoteCall: return "service";
    case ResourceKind::kSessionReply: return "the reply of session";
    case ResourceKind::kSessionClient: return "the next statement of session";
    case ResourceKind::kTask: return "task";
    case ResourceKind::kObject: return "object";
    case ResourceKind::kDrain: return "the tasks of object";
    case ResourceKind::kStep: return "step";
      // clang-format on
  }
  return "resource";
}

std::string DescribeProcess(const Snapshot& snapshot, ProcessId id) {
  const Process& process = snapshot.processes[id];
  if (process.pid == 0 && !process.name.empty()) return process.name;  // A database server.
  return fmt::format("{} (pid {}{}{})", process.name.empty() ? "process" : process.name,
                     process.pid, process.host.empty() ? "" : " on ", process.host);
}

std::string DescribeActor(const Snapshot& snapshot, ActorId id) {
  const Actor& actor = snapshot.actors[id];
  if (actor.kind == ActorKind::kProcess) return DescribeProcess(snapshot, actor.process);
  if (actor.kind == ActorKind::kSession) return fmt::format("session {}", actor.tid);
  if (actor.kind == ActorKind::kStep) return fmt::format("step \"{}\"", actor.name);
  if (actor.kind == ActorKind::kTask) {
    return actor.tid == 0 ? fmt::format("task \"{}\"", actor.name)
                          : fmt::format("task \"{}\" (#{})", actor.name, actor.tid);
  }
  if (actor.name.empty()) return actor.tid == 0 ? "a thread" : fmt::format("thread {}", actor.tid);
  if (actor.tid == 0) return fmt::format("\"{}\"", actor.name);
  return fmt::format("\"{}\" ({})", actor.name, actor.tid);
}

std::string DescribeResource(const Snapshot& snapshot, ResourceId id) {
  const Resource& resource = snapshot.resources[id];
  const std::string_view noun = NounFor(resource.kind);
  if (resource.kind == ResourceKind::kGil || resource.kind == ResourceKind::kLoaderLock) {
    return std::string(noun);
  }
  if (resource.kind == ResourceKind::kSessionReply ||
      resource.kind == ResourceKind::kSessionClient) {
    return fmt::format("{} {}", noun, Raw(resource.address));
  }
  if (resource.kind == ResourceKind::kRemoteCall && !resource.detail.empty()) {
    return fmt::format("the reply {}{}to request {}", resource.name.empty() ? "" : "of ",
                       resource.name.empty() ? "" : resource.name + " ", resource.detail);
  }
  // Their names are often phrases.
  if (resource.kind >= ResourceKind::kObject) return fmt::format("{} \"{}\"", noun, resource.name);
  if (!resource.name.empty()) return fmt::format("{} {}", noun, resource.name);
  const bool is_exit =
      resource.kind == ResourceKind::kThreadExit || resource.kind == ResourceKind::kProcessExit;
  if (is_exit && resource.holds.size() == 1) {
    return fmt::format("{} {}", noun, DescribeActor(snapshot, resource.holds.front().actor));
  }
  if (is_exit) {
    return resource.kind == ResourceKind::kThreadExit ? "the exit of a thread"
                                                      : "the exit of a child process";
  }
  return fmt::format("{} {:#x}", noun, Raw(resource.address));
}

std::string CountActors(const Snapshot& snapshot, std::span<const ActorId> actors) {
  std::map<ActorKind, uint64_t> counts;
  for (const ActorId actor : actors) ++counts[snapshot.actors[actor].kind];
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [kind, count] : counts) parts.push_back(Counted(count, NameOf(kind)));
  return JoinWords(parts);
}

std::string DescribeProcessesOf(const Snapshot& snapshot, std::span<const ActorId> actors) {
  std::set<ProcessId> processes;
  for (const ActorId actor : actors) processes.insert(snapshot.actors[actor].process);
  std::vector<std::string> names;
  names.reserve(processes.size());
  std::set<std::string> known;  // A process appears once for each look at it.
  for (const ProcessId process : processes) {
    std::string name = DescribeProcess(snapshot, process);
    if (known.insert(name).second) names.push_back(std::move(name));
  }
  return JoinWords(names);
}

std::string JoinWords(std::span<const std::string> words, size_t limit) {
  if (words.size() <= 1) return words.empty() ? "" : words.front();
  if (words.size() > limit) {
    return fmt::format("{} and {} more", fmt::join(words.first(limit - 1), ", "),
                       words.size() - limit + 1);
  }
  return fmt::format("{} and {}", fmt::join(words.first(words.size() - 1), ", "), words.back());
}

std::string Counted(uint64_t count, std::string_view noun) {
  if (count == 1) return fmt::format("1 {}", noun);
  return fmt::format("{} {}{}", count, noun, noun.ends_with('s') ? "es" : "s");
}

std::string DescribeDuration(uint64_t ms) {
  return ms < 1000 ? fmt::format("{} ms", ms) : fmt::format("{}.{} s", ms / 1000, ms % 1000 / 100);
}

size_t SiteIndex(const Stack& stack) {
  const auto& frames = stack.frames;
  const auto is_users = [](const Frame& frame) {
    return !frame.is_library && !IsLockWrapper(frame);
  };
  // A frame with a source line says more than one inside a stripped library.
  auto site = std::ranges::find_if(
      frames, [&](const Frame& frame) { return !frame.file.empty() && is_users(frame); });
  if (site == frames.end()) site = std::ranges::find_if(frames, is_users);
  if (site == frames.end()) site = std::ranges::find(frames, false, &Frame::is_library);
  return static_cast<size_t>(site - frames.begin());
}

const Frame* SiteOf(const Snapshot& snapshot, std::optional<StackId> stack) {
  if (!stack) return nullptr;
  const std::vector<Frame>& frames = snapshot.stacks[*stack].frames;
  const size_t site = SiteIndex(snapshot.stacks[*stack]);
  return site < frames.size() ? &frames[site] : nullptr;
}

std::string_view BaseName(std::string_view path) { return path.substr(path.rfind('/') + 1); }

}  // namespace waitgraph
