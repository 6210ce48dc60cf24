#include "libwaitgraph/report/outline.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "libwaitgraph/report/describe.h"

namespace waitgraph {
namespace {

// Equal for facts that read the same, but for the names of threads and resources.
class Likeness {
 public:
  explicit Likeness(const Snapshot& snapshot) : snapshot_(snapshot) {}

  std::string Of(const Fact& fact) {
    const Actor& actor = snapshot_.actors[fact.actor];
    return fmt::format("{} {} {} {} {} {}", SavedNameOf(fact.unknowns, "relation", fact.relation),
                       NameOf(fact.confidence), KindNameOf(actor), NameOf(actor.activity),
                       fact.resource ? KindNameOf(snapshot_.resources[*fact.resource]) : "",
                       fact.stack ? NumberOf(*fact.stack) : 0);
  }

  std::string Of(const Paragraph& paragraph) {
    std::set<std::string> details;
    for (const Fact& fact : paragraph.facts.subspan(1)) details.insert(Of(fact));
    return fmt::format("{};{}", Of(paragraph.facts.front()), fmt::join(details, ";"));
  }

 private:
  // Processes that run the same code have stacks of their own.
  size_t NumberOf(StackId id) {
    const auto [number, is_new] = by_id_.try_emplace(id);
    if (!is_new) return number->second;
    std::string places;
    for (const Frame& frame : snapshot_.stacks[id].frames) {
      if (!frame.is_library) places += ShortFunctionName(frame) + DescribeLocation(frame);
    }
    return number->second = by_places_.try_emplace(places, by_places_.size() + 1).first->second;
  }

  const Snapshot& snapshot_;
  std::map<StackId, size_t> by_id_;
  std::map<std::string, size_t> by_places_;
};

Fact FactOfHold(const Hold& hold, ResourceId resource) {
  Relation relation = hold.mode == HoldMode::kShared ? Relation::kReads : Relation::kHolds;
  if (hold.mode == HoldMode::kServes) relation = Relation::kServes;
  return {relation, hold.actor, resource, hold.stack, hold.confidence};
}

// A finding lists only the first holders of what is awaited, and the snapshot has the rest.
void AddUnlistedHolders(const Snapshot& snapshot, const Fact& wait, std::vector<Fact>& details) {
  if (!wait.resource || details.size() < kMaxHoldersListed || !IsAboutNow(wait.relation)) return;
  std::set<ActorId> listed;
  for (const Fact& fact : details) listed.insert(fact.actor);
  for (const Hold& hold : snapshot.resources[*wait.resource].holds) {
    const Fact fact = FactOfHold(hold, *wait.resource);
    if (hold.mode != HoldMode::kQueued && fact.relation == details.front().relation &&
        !listed.contains(hold.actor)) {
      details.push_back(fact);
    }
  }
}

template <typename Item>
std::vector<Repeats<Item>> Gather(const Snapshot& snapshot, std::span<const Item> items,
                                  size_t least) {
  Likeness likeness(snapshot);
  std::vector<std::string> keys(items.size());
  std::map<std::string, size_t> counts;
  for (size_t i = 0; i < items.size() && items.size() >= least; ++i)
    ++counts[keys[i] = likeness.Of(items[i])];
  std::vector<Repeats<Item>> gathered;
  std::map<std::string, size_t> positions;
  for (size_t i = 0; i < items.size(); ++i) {
    size_t position = gathered.size();
    if (counts[keys[i]] >= least) position = positions.try_emplace(keys[i], position).first->second;
    if (position == gathered.size()) gathered.emplace_back();
    gathered[position].push_back(items[i]);
  }
  return gathered;
}

}  // namespace

std::vector<Repeats<Paragraph>> GatherRepeats(const Snapshot& snapshot,
                                              std::span<const Paragraph> paragraphs, size_t least) {
  return Gather(snapshot, paragraphs, least);
}

std::vector<Repeats<Fact>> GatherDetails(const Snapshot& snapshot, const Paragraph& paragraph,
                                         size_t least) {
  std::vector<Fact> details(paragraph.facts.begin() + 1, paragraph.facts.end());
  AddUnlistedHolders(snapshot, paragraph.facts.front(), details);
  return Gather<Fact>(snapshot, details, least);
}

std::string DescribeRepeats(const Snapshot& snapshot, const Repeats<Paragraph>& step) {
  std::vector<ActorId> actors;
  std::set<ActorId> known;
  std::set<std::optional<ResourceId>> resources;
  for (const Paragraph& paragraph : std::span(step).subspan(1)) {
    for (const ActorId actor : paragraph.actors) {
      if (known.insert(actor).second) actors.push_back(actor);
    }
    resources.insert(paragraph.facts.front().resource);
  }
  const std::optional<ResourceId> first = step.front().facts.front().resource;
  resources.erase(first);
  std::string others;
  if (first && resources.size() == 1) others = DescribeResource(snapshot, **resources.begin());
  if (first && resources.size() > 1) {
    const ResourceKind kind = snapshot.resources[*first].kind;
    others = fmt::format("{} {}", resources.size(), IsLock(kind) ? "other locks" : "others");
  }
  return fmt::format("The same goes for {}{}{}.", DescribeGroup(snapshot, actors),
                     others.empty() ? "" : ", with ", others);
}

std::string DescribeRepeats(const Snapshot& snapshot, const Repeats<Fact>& detail) {
  const Fact& first = detail.front();
  std::vector<ActorId> actors;
  std::vector<std::string> resources;
  for (const Fact& fact : std::span(detail).subspan(1)) {
    if (fact.actor != first.actor) {
      actors.push_back(fact.actor);
    } else if (fact.resource) {
      resources.push_back(DescribeResource(snapshot, *fact.resource));
    }
  }
  return "and likewise " +
         (actors.empty() ? JoinWords(resources) : DescribeGroup(snapshot, actors));
}

bool StandsAlone(const Snapshot& snapshot, const Paragraph& paragraph) {
  const std::optional<ResourceId> awaited = paragraph.facts.front().resource;
  return !(awaited && IsLock(snapshot.resources[*awaited].kind)) &&
         std::ranges::all_of(paragraph.facts.subspan(1), IsSignal, &Fact::relation);
}

Crowd SetIdleApart(const Snapshot& snapshot, std::span<const Fact> facts, bool is_first_the_cause) {
  std::set<ActorId> needed;
  for (const Fact& fact : facts) {
    if (!OpensParagraph(fact.relation) && !IsSignal(fact.relation)) needed.insert(fact.actor);
  }
  Crowd crowd;
  for (Paragraph& paragraph : GroupParagraphs(snapshot, facts)) {
    const bool is_idle =
        !std::exchange(is_first_the_cause, false) && StandsAlone(snapshot, paragraph) &&
        std::ranges::none_of(paragraph.actors, [&](ActorId id) { return needed.contains(id); });
    (is_idle ? crowd.idle : crowd.involved).push_back(std::move(paragraph));
  }
  return crowd;
}

std::vector<Fact> BlockedWithHolders(const Snapshot& snapshot, const Finding& finding) {
  std::set<ActorId> stuck;
  for (const Fact& wait : finding.blocked) stuck.insert(wait.actor);
  for (const Fact& fact : finding.facts) stuck.insert(fact.actor);
  std::vector<Fact> facts;
  for (const Fact& wait : finding.blocked) {
    facts.push_back(wait);
    if (!wait.resource) continue;
    for (const Hold& hold : snapshot.resources[*wait.resource].holds) {
      if (hold.mode != HoldMode::kQueued && stuck.contains(hold.actor))
        facts.push_back(FactOfHold(hold, *wait.resource));
    }
  }
  return facts;
}

}  // namespace waitgraph
