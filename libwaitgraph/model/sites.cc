#include "libwaitgraph/model/sites.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <set>

namespace waitgraph {
namespace {

// "db::Table<int>::Lock(Mutex*) const" gives db, Table and Lock. There are at least two.
std::vector<std::string> NameParts(std::string_view function) {
  std::vector<std::string> parts(2);
  int depth = 0;
  for (const char letter : function) {
    if (letter == '<' || letter == '(') ++depth;
    if (depth == 0 && letter == ':' && !parts.back().empty()) parts.emplace_back();
    if (depth == 0 && letter != ':') parts.back() += letter;
    if (letter == '>' || letter == ')') --depth;
  }
  return parts;
}

// Both MutexLock and mutex_lock give mutex and lock.
std::vector<std::string> WordsOf(std::string_view name) {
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
  const std::vector<std::string> words = WordsOf(NameParts(frame.function).back());
  const auto is_verb = [](const std::string& word) { return kVerbs.contains(word); };
  return std::ranges::any_of(words, is_verb) &&
         std::ranges::all_of(words, [&](const std::string& word) {
           return is_verb(word) || kQualifiers.contains(word);
         });
}

// Where only a distribution installs. /usr/local, /opt and /usr/src are the user's.
// Debug information is no evidence either way: some packages have it, and some users strip it.
constexpr std::string_view kSystemFolders[] = {
    "/usr/lib/",   "/usr/lib32/", "/usr/lib64/", "/usr/libexec/", "/usr/bin/", "/usr/sbin/",
    "/usr/games/", "/lib/",       "/lib32/",     "/lib64/",       "/bin/",     "/sbin/"};

// With no line information, the user's lambda that was inlined into std::function or std::thread
// has no frame of its own.
bool MayHideInlinedCode(const Frame& frame) {
  const size_t arguments = frame.function.find('<');
  return frame.file.empty() && arguments != std::string::npos &&
         frame.function.find("std::") < arguments;
}

}  // namespace

bool IsUsersFrame(const Frame& frame) {
  return (!frame.is_library || MayHideInlinedCode(frame)) && !IsGeneratedCode(frame) &&
         std::ranges::none_of(kSystemFolders, [&](std::string_view folder) {
           return frame.module.starts_with(folder);
         });
}

bool IsTakenByUser(const Stack& stack) {
  const auto taker = std::ranges::find_if(stack.frames, [](const Frame& frame) {
    return IsUsersFrame(frame) || !(frame.is_library || NamesTakingALock(frame.function));
  });
  return taker == stack.frames.end() || IsUsersFrame(*taker);
}

std::vector<std::string> OwnNameWords(std::string_view function) {
  return WordsOf(NameParts(function).back());
}

bool NamesTakingALock(std::string_view function) {
  using Words = std::set<std::string_view>;
  static const Words kThings = {"mutex", "mtx", "lock", "rwlock", "rwmutex", "spinlock"};
  static const Words kActs = {"lock", "acquire", "rdlock", "wrlock", "rlock", "wlock"};
  static const Words kManners = {"",      "try",      "shared",    "exclusive", "read",
                                 "write", "reader",   "writer",    "slow",      "slowpath",
                                 "path",  "internal", "contended", "timed",     "impl"};
  const std::vector<std::string> parts = NameParts(function);
  std::string_view own = parts.back();
  if (own.ends_with(" const")) own.remove_suffix(std::string_view(" const").size());
  std::vector<std::string> words = WordsOf(own);
  std::erase_if(words, [](const std::string& word) { return kManners.contains(word); });
  if (words.size() == 1) {
    const std::vector<std::string> owner = WordsOf(parts[parts.size() - 2]);
    return kActs.contains(words.back()) && std::ranges::any_of(owner, [](const std::string& word) {
             return kThings.contains(word);
           });
  }
  if (words.empty()) return false;
  const std::string& last = words.back();
  const std::string& before = words[words.size() - 2];
  return (kThings.contains(before) && kActs.contains(last)) ||
         (before == "acquire" && kThings.contains(last));
}

bool NamesATeardown(std::string_view function) {
  using Words = std::set<std::string_view>;
  static const Words kActs = {"stop",     "shutdown", "close",   "destroy", "terminate",
                              "teardown", "deinit",   "cleanup", "dispose", "quit"};
  static const Words kWaits = {"wait", "await", "until", "till", "block", "run", "serve", "on"};
  // The destructor of one of these joins in the ordinary course of things.
  static const Words kJoiners = {"thread", "threads", "jthread", "guard", "joiner"};
  const std::string own = NameParts(function).back();
  const std::vector<std::string> words = WordsOf(own.starts_with('~') ? own.substr(1) : own);
  if (own.starts_with('~')) return !kJoiners.contains(words.back());
  const auto has = [&](const Words& some) {
    return std::ranges::any_of(words, [&](const std::string& it) { return some.contains(it); });
  };
  return has(kActs) && !has(kWaits);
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

}  // namespace waitgraph
