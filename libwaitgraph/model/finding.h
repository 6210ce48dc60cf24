// One bug: the rule that it breaks, its evidence and, once report/ has added them, its words.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "libwaitgraph/model/cause.h"
#include "libwaitgraph/model/fact.h"
#include "libwaitgraph/model/provocation.h"
#include "libwaitgraph/model/rules.h"
#include "libwaitgraph/model/snapshot.h"

namespace waitgraph {

// Why the victim was chosen. These are not saved; the reason that is made of them is.
struct VictimGrounds {
  uint32_t held_locks = 0;
  bool spares_a_thread = false;      // It is no thread, and another culprit is.
  bool passes_over_cheaper = false;  // Those would not free all the others.
  bool has_waited_least = false;     // Of several that are otherwise equal.
  bool frees_all = true;
};

// Whom to abort in order to end a deadlock. It repeats what a recovery script needs of the actor.
struct Victim {
  ActorId actor{};
  ActorKind kind = ActorKind::kThread;
  int32_t id = 0;
  std::string name;
  int32_t pid = 0;
  std::string host;
  std::string reason;
  VictimGrounds grounds;
  UnknownValues unknowns;
};

// Why a prediction is only a hint.
enum class Doubt : uint8_t {
  kInSystemCode,   // None of it is the user's to fix.
  kGuessedCall,    // An inferred call, with no source lines and no sign that it needs the lock.
  kOneWorkerOnly,  // One worker of a pool took both orders.
  kReusedAddress,  // What seems one lock may have been several.
};

// What a rule's words refer to. Each rule sets those that it needs. They are not saved, and
// each_id.cc lists the ids among them.
struct Particulars {
  struct Timer {
    ResourceId resource{};
    bool is_lease = false;  // Of the resource. Otherwise it is the deadline of a wait for it.
  };

  std::vector<ResourceId> locks;     // Those that were held.
  std::vector<ResourceId> subjects;  // What it is about.
  std::optional<ResourceId> target;  // What was called, posted to or expected.
  std::string text;                  // The incident's.
  std::optional<Overrun> overrun;
  std::optional<Excuse> excuse;
  std::optional<Doubt> doubt;
  std::optional<Cause> cause;
  std::optional<Timer> first_timer;  // The one that `time_left_ms` belongs to.
  std::chrono::duration<double> timeout{};
  uint64_t pool_size = 0;
  uint64_t busy_culprits = 0;
  bool is_tentative = false;    // A healthy program can look like this for as long as it likes.
  bool has_one_worker = false;  // Its orders are from tasks that only one worker has run.
  bool spans_files = false;     // Its waits come from several saved files.
};

struct Finding {
  FindingKind kind = FindingKind::kDeadlock;
  Severity severity = Severity::kError;
  Confidence confidence = Confidence::kProven;
  std::optional<Rule> rule;  // Null if it was loaded, and so came with its words.
  std::string rule_name;
  std::string summary;
  std::string fingerprint;
  std::vector<std::string> other_fingerprints;  // Of the same bug, reached from other callers.
  uint64_t count = 1;
  std::optional<bool> is_new;  // Against a baseline.
  std::vector<std::string> tests;
  std::vector<ActorId> culprits;
  std::vector<Fact> facts;
  std::optional<Victim> victim;
  std::optional<uint64_t> time_left_ms;  // Until a lease or a deadline breaks the cycle.
  std::vector<Fact> blocked;      // The wait of each actor that is stuck behind the culprits.
  std::vector<ObjectId> objects;  // Whose timelines are part of the evidence.
  std::vector<std::string> remarks;
  std::string advice;
  std::string recipe;  // These are from `provoke`: three for what happened, and two for a hint.
  std::vector<std::string> recipe_steps;
  std::optional<Replays> replays;
  std::optional<Settlement> outcome;
  std::string outcome_reason;
  Particulars particulars;
  UnknownValues unknowns;
};

// Gives it the rule, with the kind, the severity and the name of the rule's row.
void SetRule(Finding& finding, Rule rule);

// Whether it says what could happen, and not what did.
bool IsPrediction(const Finding& finding);

// The rule_traits of its rule, even if it was loaded. 0 if it is not understood.
uint32_t RuleTraitsOf(const Finding& finding);

}  // namespace waitgraph
