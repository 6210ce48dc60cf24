#include "libwaitgraph/analysis/identity.h"

#include <fmt/format.h>

#include "libwaitgraph/model/sites.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {
namespace {

enum class LineNumbers { kIgnore, kInclude };

// Calls and joins go through a helper or two that every caller shares.
constexpr size_t kFramesPerCall = 3;

std::string PlaceOf(const Stack& stack, size_t frame_count, LineNumbers lines) {
  std::string place;
  for (size_t i = SiteIndex(stack); i < stack.frames.size() && frame_count > 0; ++i) {
    const Frame& frame = stack.frames[i];
    if (frame.is_library) continue;
    --frame_count;
    place += fmt::format("{}@{};", frame.function,
                         BaseName(frame.file.empty() ? frame.module : frame.file));
    if (frame.function.empty() || (lines == LineNumbers::kInclude && frame.line == 0)) {
      place += fmt::format("{:x};", Raw(frame.offset));
    } else if (lines == LineNumbers::kInclude) {
      place += fmt::format("{};", frame.line);
    }
  }
  return place;
}

std::set<std::string> ListPlaces(const Snapshot& snapshot, const Finding& finding,
                                 LineNumbers lines) {
  std::set<std::string> places;
  for (const Fact& fact : finding.facts) {
    const bool is_incidental =
        IsIncidental(fact.relation) || (finding.kind == FindingKind::kStall &&
                                        snapshot.actors[fact.actor].activity != Activity::kBlocked);
    if (!fact.stack || is_incidental) continue;
    const bool is_on_lock = fact.resource && IsLock(snapshot.resources[*fact.resource].kind);
    const Stack& stack = snapshot.stacks[*fact.stack];
    std::string place = PlaceOf(stack, is_on_lock ? 1 : kFramesPerCall, lines);
    // Where the caller is unknown, only the lock tells two bugs apart.
    if (place.empty() && is_on_lock) place = snapshot.resources[*fact.resource].name;
    places.insert(std::move(place));
  }
  return places;
}

std::string KeyOf(const Snapshot& snapshot, const Finding& finding, LineNumbers lines) {
  return fmt::format("{}|{}|{}", KindNameOf(finding), finding.rule_name,
                     fmt::join(ListPlaces(snapshot, finding, lines), "|"));
}

}  // namespace

// FNV-1a, because the hashes of abseil and the standard library may change between runs or builds.
std::string FingerprintOf(const Snapshot& snapshot, const Finding& finding) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : KeyOf(snapshot, finding, LineNumbers::kIgnore))
    hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return fmt::format("{:016x}", hash);
}

std::string IdentityOf(const Snapshot& snapshot, const Finding& finding) {
  const std::string key = KeyOf(snapshot, finding, LineNumbers::kInclude);
  // The release that made it may tell its bugs apart by more than their places.
  return IsUnderstood(finding) ? key : key + "|" + finding.fingerprint;
}

std::string OccurrenceOf(const Snapshot& snapshot, const Finding& finding) {
  std::set<std::string> waits;
  for (const ActorId id : finding.culprits) {
    const Actor& actor = snapshot.actors[id];
    const Process& process = snapshot.processes[actor.process];
    waits.insert(fmt::format("{}:{}:{}:{}:{}", process.host, process.name, process.pid, actor.tid,
                             actor.wait_token));
  }
  // More threads may queue for a lock that has been abandoned.
  const std::optional<ResourceId> first =
      finding.facts.empty() ? std::nullopt : finding.facts.front().resource;
  if (finding.kind == FindingKind::kAbandonedLock && first) {
    const Resource& lock = snapshot.resources[*first];
    waits = {fmt::format("{}:{}", snapshot.processes[lock.process].pid, Raw(lock.address))};
  }
  return fmt::format("{} {} {}", NameOf(finding.kind), NameOf(finding.confidence),
                     fmt::join(waits, " "));
}

std::set<std::string> PlacesOf(const Snapshot& snapshot, const Finding& finding) {
  return ListPlaces(snapshot, finding, LineNumbers::kInclude);
}

}  // namespace waitgraph
