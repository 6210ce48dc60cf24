#include "libwaitgraph/analysis/hints.h"

#include <algorithm>
#include <span>

#include "libwaitgraph/model/sites.h"

namespace waitgraph {
namespace {

using FrameSpan = std::span<const Frame>;

bool HasUsersLine(const Frame& frame) { return !frame.file.empty() && IsUsersFrame(frame); }

// The frames of a thread that ran from one of its stacks to a later one.
struct Stretch {
  FrameSpan left;     // Those that it returned from, and the one in which the two part.
  FrameSpan entered;  // Those that it called since, and that one again.
  bool is_known = true;

  bool Has(bool (*is_wanted)(const Frame&)) const {
    return std::ranges::any_of(left, is_wanted) || std::ranges::any_of(entered, is_wanted);
  }
};

// Either stack may be cut short, so they need only agree as far as both go. Under recursion the
// outermost match counts, which hides no callback.
std::optional<Stretch> BelowSharedCallers(FrameSpan first, FrameSpan second) {
  for (size_t i = 0; i < first.size(); ++i) {
    for (size_t j = second.size(); j-- > 0;) {
      const size_t overlap = std::min(first.size() - i, second.size() - j);
      if (std::ranges::equal(first.subspan(i, overlap), second.subspan(j, overlap)))
        return Stretch{first.first(i), second.first(j)};
    }
  }
  // The first may end just where they part.
  for (size_t j = second.size(); !first.empty() && j-- > 0;) {
    const Frame& last = first.back();
    if (!last.is_library && !last.function.empty() && last.function == second[j].function &&
        last.module == second[j].module)
      return Stretch{first, second.first(j + 1)};
  }
  return std::nullopt;
}

bool HasKnownCaller(const Stack& stack) {
  return SiteIndex(stack) < stack.frames.size() || (!stack.frames.empty() && !stack.is_cut_short);
}

Stretch WholeOf(const Stack& stack) { return {{}, stack.frames, HasKnownCaller(stack)}; }

Stretch Between(const Stack& hold, const Stack& later) {
  const std::optional<Stretch> stretch = BelowSharedCallers(hold.frames, later.frames);
  // Equal stacks come from a loop, which may be in any of their frames.
  if (stretch && !stretch->left.empty() && !stretch->entered.empty()) return *stretch;
  return {hold.frames, later.frames, HasKnownCaller(hold) && HasKnownCaller(later)};
}

// Of an acquisition with nothing held, only the code that asked for the lock matters.
Stretch TakerIn(const Stack& stack) {
  const auto taker = std::ranges::find_if(
      stack.frames, [](const Frame& frame) { return !frame.is_library || IsUsersFrame(frame); });
  if (taker == stack.frames.end()) return WholeOf(stack);
  return {{}, FrameSpan(&*taker, 1)};
}

const Stack& StackOrNone(const Snapshot& snapshot, const Fact& fact) {
  static const Stack kNone;
  return fact.stack ? snapshot.stacks[*fact.stack] : kNone;
}

// What led up to the fact that opens a paragraph: a stretch from each lock that was held.
std::vector<Stretch> StretchesUpTo(const Snapshot& snapshot, std::span<const Fact> facts,
                                   size_t head) {
  const Stack& stack = StackOrNone(snapshot, facts[head]);
  std::vector<Stretch> stretches;
  for (size_t i = head + 1; i < facts.size() && !OpensParagraph(facts[i].relation); ++i) {
    if (facts[i].relation == Relation::kWhileHolding)
      stretches.push_back(Between(StackOrNone(snapshot, facts[i]), stack));
  }
  if (stretches.empty())
    stretches.push_back(IsPastWait(facts[head].relation) ? WholeOf(stack) : TakerIn(stack));
  return stretches;
}

// Whoever declares these to us is our user, wherever the program is installed.
bool RestsOnDeclaration(const Snapshot& snapshot, const Fact& fact) {
  if (fact.relation == Relation::kReached || fact.relation == Relation::kSuspended) return true;
  if (!fact.resource) return false;
  const Resource& resource = snapshot.resources[*fact.resource];
  return resource.layer || resource.kind == ResourceKind::kNamedLock ||
         resource.kind == ResourceKind::kAsyncLock || resource.kind == ResourceKind::kRemoteCall;
}

bool RestsOnGuessedCall(const Snapshot& snapshot, const Finding& finding) {
  const std::vector<Fact>& facts = finding.facts;
  if (std::ranges::find(facts, Relation::kAlsoTook, &Fact::relation) != facts.end()) return false;
  for (size_t i = 0; i < facts.size(); ++i) {
    if (facts[i].relation != Relation::kCalled || facts[i].confidence == Confidence::kProven ||
        StackOrNone(snapshot, facts[i]).frames.empty())
      continue;
    if (std::ranges::none_of(StretchesUpTo(snapshot, facts, i),
                             [](const Stretch& stretch) { return stretch.Has(HasUsersLine); }))
      return true;
  }
  return false;
}

}  // namespace

bool IsGuessedCall(const Snapshot& snapshot, const Incident& call) {
  if (call.confidence == Confidence::kProven || !call.stack) return false;
  const std::vector<Frame>& frames = snapshot.stacks[*call.stack].frames;
  return !frames.empty() && std::ranges::none_of(frames, HasUsersLine);
}

bool LiesInSystemCode(const Snapshot& snapshot, const Finding& finding) {
  constexpr FindingKind kPredictions[] = {FindingKind::kLockOrder, FindingKind::kLockHeldDispatch,
                                          FindingKind::kLockHeldJoin, FindingKind::kExecutorCycle};
  const std::vector<Fact>& facts = finding.facts;
  if (facts.empty() || std::ranges::count(kPredictions, finding.kind) == 0) return false;
  const auto is_systems = [](const Stretch& stretch) {
    return stretch.is_known && !stretch.Has(IsUsersFrame);
  };
  for (size_t i = 0; i < facts.size(); ++i) {
    if (RestsOnDeclaration(snapshot, facts[i])) return false;
    if (facts[i].relation == Relation::kAlsoTook &&
        TakerIn(StackOrNone(snapshot, facts[i])).Has(IsUsersFrame))
      return false;
    if (OpensParagraph(facts[i].relation) &&
        !std::ranges::all_of(StretchesUpTo(snapshot, facts, i), is_systems))
      return false;
  }
  return true;
}

std::optional<Doubt> DoubtAbout(const Snapshot& snapshot, const Finding& finding) {
  if (finding.severity != Severity::kWarning) return std::nullopt;
  if (LiesInSystemCode(snapshot, finding)) return Doubt::kInSystemCode;
  if (RestsOnGuessedCall(snapshot, finding)) return Doubt::kGuessedCall;
  if (finding.particulars.has_one_worker) return Doubt::kOneWorkerOnly;
  if (std::ranges::any_of(finding.particulars.locks,
                          [&](ResourceId lock) { return snapshot.resources[lock].may_be_several; }))
    return Doubt::kReusedAddress;
  return std::nullopt;
}

}  // namespace waitgraph
