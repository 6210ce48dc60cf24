#include "libwaitgraph/model/sites.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <set>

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
