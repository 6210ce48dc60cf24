#include "libwaitgraph/report/paragraphs.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "libwaitgraph/report/describe.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {
namespace {

constexpr size_t kLongName = 60;

template <typename Id>
int64_t NumberOr(const std::optional<Id>& id) {
  return id ? static_cast<int64_t>(Index(*id)) : -1;
}

std::vector<int64_t> GroupKey(const Snapshot& snapshot, std::span<const Fact> facts) {
  const Fact& head = facts.front();
  const Actor& actor = snapshot.actors[head.actor];
  std::vector<int64_t> key = {static_cast<int64_t>(actor.process), static_cast<int64_t>(actor.kind),
                              static_cast<int64_t>(actor.activity)};
  for (const Fact& fact : facts) {
    if (fact.relation == Relation::kNeverSignalled) {
      key.push_back(static_cast<int64_t>(fact.relation));
      continue;
    }
    // Threads that each idle on a nameless thing of their own are still alike.
    const Resource* resource = fact.resource ? &snapshot.resources[*fact.resource] : nullptr;
    const bool is_anonymous =
        resource != nullptr && resource->holds.empty() && resource->name.empty() && &fact == &head;
    key.insert(key.end(),
               {static_cast<int64_t>(fact.relation), NumberOr(fact.stack),
                is_anonymous ? -2 - static_cast<int64_t>(resource->kind) : NumberOr(fact.resource),
                &fact == &head ? -1 : static_cast<int64_t>(fact.actor)});
    // Relations that this release does not know differ only by name.
    for (const UnknownValue& unknown : fact.unknowns)
      key.insert(key.end(), unknown.name.begin(), unknown.name.end());
  }
  return key;
}

// Replaces what is between each outermost `open` and its `close` with an ellipsis.
std::string Elide(std::string_view name, char open, char close) {
  std::string result;
  int depth = 0;
  for (const char letter : name) {
    const bool is_operator = result.ends_with("operator") || result.ends_with("operator<");
    if (letter == close && depth > 0) --depth;
    if (depth == 0) result += letter;
    if (depth == 1 && result.back() == open) result += "...";
    if (letter == open && !is_operator) ++depth;
  }
  return depth == 0 ? result : std::string(name);
}

// GCC calls the body of the coroutine Update(int) "Update(Update(int)::_Z6Updatei.Frame*)".
std::string AsDeclared(const std::string& function) {
  if (!function.ends_with(".Frame*)")) return function;
  size_t open = function.size() - 1;
  for (int depth = 1; depth > 0 && open > 0;) {
    --open;
    depth += static_cast<int>(function[open] == ')') - static_cast<int>(function[open] == '(');
  }
  const size_t symbol = function.rfind("::_Z");
  return symbol != std::string::npos && symbol > open ? function.substr(open + 1, symbol - open - 1)
                                                      : function.substr(0, open);
}

}  // namespace

std::vector<Paragraph> GroupParagraphs(const Snapshot& snapshot, std::span<const Fact> facts) {
  std::vector<Paragraph> paragraphs;
  std::map<std::vector<int64_t>, size_t> position;
  std::set<std::pair<size_t, std::optional<ResourceId>>> resources;
  while (!facts.empty()) {
    const auto end = std::find_if(facts.begin() + 1, facts.end(),
                                  [](const Fact& fact) { return OpensParagraph(fact.relation); });
    const std::span own(facts.begin(), end);
    facts = facts.subspan(own.size());
    const auto [entry, is_new] = position.try_emplace(GroupKey(snapshot, own), paragraphs.size());
    if (is_new) paragraphs.push_back({.facts = own});
    Paragraph& paragraph = paragraphs[entry->second];
    paragraph.actors.push_back(own.front().actor);
    if (resources.emplace(entry->second, own.front().resource).second && !is_new)
      ++paragraph.resource_count;
  }
  return paragraphs;
}

std::string DescribeGroup(const Snapshot& snapshot, std::span<const ActorId> actors, size_t limit) {
  if (actors.size() == 1) return DescribeActor(snapshot, actors.front());
  const std::string& name = ShownNameOf(snapshot.actors[actors.front()]);
  const bool share_name = std::ranges::all_of(
      actors, [&](ActorId actor) { return ShownNameOf(snapshot.actors[actor]) == name; });
  std::vector<std::string> members;
  for (const ActorId actor : actors) {
    members.push_back(share_name ? std::to_string(snapshot.actors[actor].tid)
                                 : DescribeActor(snapshot, actor));
  }
  const std::string count = CountActors(snapshot, actors);
  const std::string list = JoinWords(members, limit);
  if (!share_name) return fmt::format("{} [{}]", count, list);
  return name.empty() ? fmt::format("{} ({})", count, list)
                      : fmt::format("{} \"{}\" ({})", count, name, list);
}

std::string DescribeActivity(const Actor& actor) {
  if (actor.kind == ActorKind::kStep) return "not completed, and waits for nothing known";
  const std::string call = actor.system_call.empty() || actor.kind == ActorKind::kSession
                               ? ""
                               : " in " + actor.system_call;
  switch (actor.activity) {
    case Activity::kRunning:
      return "running";
    case Activity::kPolling:
      return "polling" + call;
    case Activity::kBlocked:
      return "blocked" + call;
    case Activity::kTimer:
      return "sleeping" + call;
    case Activity::kInput:
      if (!actor.closed_descriptor) return "waiting" + call;
      return fmt::format("waiting{} on descriptor {}, which has been closed", call,
                         *actor.closed_descriptor);
    case Activity::kManaged:
      return "parked by its runtime";
    case Activity::kUninterruptible:
      return "in uninterruptible sleep" + call;
    case Activity::kStopped:
      return "stopped";
    case Activity::kExited:
    case Activity::kLostInFork:
      return "gone";
    case Activity::kSuspended:
      return "suspended";
    case Activity::kIdle:
      return "idle";
    case Activity::kUnknown:
      break;
  }
  return "in no known wait";
}

std::string ShortFunctionName(const Frame& frame) {
  std::string name = frame.function.empty() ? "??" : AsDeclared(frame.function);
  constexpr std::string_view kAnonymous = "(anonymous namespace)::";
  for (size_t at = 0; (at = name.find(kAnonymous)) != std::string::npos;) {
    name.erase(at, kAnonymous.size());
  }
  const size_t lambda = name.rfind("{lambda(");
  if (lambda != std::string::npos && name.find("}::operator()", lambda) != std::string::npos) {
    name.replace(lambda, std::string::npos, "{lambda}");
  }
  if (name.size() > kLongName) name = Elide(name, '<', '>');
  if (name.size() > kLongName) name = Elide(name, '(', ')');
  return name;
}

std::string DescribeLocation(const Frame& frame) {
  if (!frame.file.empty()) return fmt::format("{}:{}", BaseName(frame.file), frame.line);
  if (frame.module.empty()) return fmt::format("{:#x}", Raw(frame.offset));
  return fmt::format("{}+{:#x}", BaseName(frame.module), Raw(frame.offset));
}

}  // namespace waitgraph
