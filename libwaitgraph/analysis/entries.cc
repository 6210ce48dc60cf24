#include "libwaitgraph/analysis/entries.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "libwaitgraph/model/sites.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {
namespace {

constexpr char kChildsMain[] = "child's main";

bool HasOnlyProgramsName(const Snapshot& snapshot, const Actor& actor) {
  constexpr size_t kKeptByKernel = 15;
  return actor.kind == ActorKind::kThread &&
         (actor.name.empty() ||
          actor.name == snapshot.processes[actor.process].name.substr(0, kKeptByKernel));
}

// For each actor, one of its stacks that goes all the way out.
std::map<ActorId, StackId> FindWholeStacks(const Snapshot& snapshot) {
  std::map<ActorId, StackId> stacks;
  const auto offer = [&](ActorId actor, std::optional<StackId> id) {
    if (!id) return;
    const Stack& stack = snapshot.stacks[*id];
    if (!stack.is_cut_short && !stack.is_from_other_thread && !stack.frames.empty() &&
        stack.frames.back().is_library) {
      stacks.try_emplace(actor, *id);
    }
  };
  for (const ActorId id : snapshot.actors.ids()) offer(id, snapshot.actors[id].stack);
  for (const Resource& resource : snapshot.resources.rows) {
    for (const Hold& hold : resource.holds) offer(hold.actor, hold.stack);
    if (resource.last_signal) offer(resource.last_signal->actor, resource.last_signal->stack);
  }
  for (const Incident& incident : snapshot.incidents) offer(incident.actor, incident.stack);
  for (const OrderCycle& cycle : snapshot.order_cycles) {
    for (const OrderEdge& edge : cycle.edges) offer(edge.actor, edge.stack);
  }
  for (const TrackedObject& object : snapshot.objects.rows) {
    for (const Moment& moment : object.timeline) offer(moment.actor, moment.stack);
  }
  return stacks;
}

// Where the lambda's own part of the name begins. Clang's symbols call one $_0.
size_t LambdaIn(const Frame& frame) {
  return std::min(frame.function.find("::{lambda"), frame.function.find("::$_"));
}

bool IsLambda(const Frame& frame) { return LambdaIn(frame) != std::string::npos; }

// "Pool::Run", "lambda in Pool::Pool", or the file of code that has no symbols.
std::string CallFrame(const Frame& frame) {
  if (frame.function.empty()) return std::string(BaseName(frame.module));
  std::string name = WithoutArguments(absl::StrReplaceAll(frame.function.substr(0, LambdaIn(frame)),
                                                          {{"(anonymous namespace)::", ""}}));
  name.erase(0, name.rfind(' ', name.find("operator")) + 1);
  if (name.ends_with("::operator")) name.erase(name.rfind("::"));
  return IsLambda(frame) ? "lambda in " + name : name;
}

struct Entry {
  const Frame* frame = nullptr;
  const Frame* callee = nullptr;  // The named function of the user's that a lambda is in now.
  std::string key;                // Equal for the threads that began in the same code.
};

std::optional<Entry> EntryOf(const Stack& stack) {
  const auto end = stack.frames.rend();
  const auto outermost = std::find_if(stack.frames.rbegin(), end, [](const Frame& frame) {
    return !frame.is_library && !IsGeneratedCode(frame);
  });
  if (outermost == end) return std::nullopt;
  Entry entry{&*outermost};
  for (auto frame = stack.frames.rbegin(); frame <= outermost; ++frame)
    entry.key += frame->function + frame->module;
  const auto callee = std::find_if_not(outermost, end, IsLambda);
  if (callee != outermost && callee != end && !callee->is_library && !callee->file.empty())
    entry.callee = &*callee;
  return entry;
}

void NameThreads(Snapshot& snapshot) {
  std::map<std::string, std::vector<std::pair<Actor*, Entry>>> by_code;
  const std::map<ActorId, StackId> stacks = FindWholeStacks(snapshot);
  for (const ActorId id : snapshot.actors.ids()) {
    Actor& actor = snapshot.actors[id];
    const bool is_forked = snapshot.processes[actor.process].is_forked;
    if (is_forked && actor.kind == ActorKind::kThread && actor.name == "main")
      actor.entry = kChildsMain;
    if (!HasOnlyProgramsName(snapshot, actor)) continue;
    const auto stack = stacks.find(id);
    if (actor.tid != 0 && actor.tid == snapshot.processes[actor.process].pid) {
      actor.entry = is_forked ? kChildsMain : "main";
    } else if (stack != stacks.end()) {
      if (const std::optional<Entry> entry = EntryOf(snapshot.stacks[stack->second]))
        by_code[entry->key].emplace_back(&actor, *entry);
    }
  }
  for (const auto& [key, threads] : by_code) {
    // Most such lambdas only call a function, which says more. One that is the loop of a pool has
    // its threads in a few functions by turns.
    std::set<std::string> callees;
    for (const auto& [actor, entry] : threads)
      callees.insert(entry.callee != nullptr ? entry.callee->function : "");
    const bool is_loop = callees.size() != 1 && callees.size() != threads.size();
    for (const auto& [actor, entry] : threads)
      actor->entry = CallFrame(is_loop || entry.callee == nullptr ? *entry.frame : *entry.callee);
  }
}

// One with no label has its first server's name or, if it stands for several, each one's.
void NameExecutor(const Snapshot& snapshot, Resource& executor, std::span<const ActorId> servers) {
  const std::vector<std::string> parts = absl::StrSplit(executor.name, " or ");
  std::set<std::string> labels(parts.begin(), parts.end());
  std::vector<std::string> names;
  for (const ActorId id : servers) {
    const Actor& server = snapshot.actors[id];
    labels.erase(server.name);
    if (HasOnlyProgramsName(snapshot, server) && server.entry.empty()) continue;
    if (names.size() < parts.size() && std::ranges::find(names, ShownNameOf(server)) == names.end())
      names.push_back(ShownNameOf(server));
  }
  if (labels.empty() && !names.empty() && names != parts)
    executor.source_name = SourceName{.variable = absl::StrJoin(names, " or ")};
}

void NameExecutors(Snapshot& snapshot) {
  std::map<ResourceId, std::vector<ActorId>> servers;
  for (const ResourceId id : snapshot.resources.ids()) {
    if (snapshot.resources[id].kind != ResourceKind::kExecutor) continue;
    for (const Hold& hold : snapshot.resources[id].holds) servers[id].push_back(hold.actor);
  }
  for (const Incident& call : snapshot.incidents) {
    if (call.kind != IncidentKind::kSyncCall) continue;
    if (call.origin) servers[*call.origin].push_back(call.actor);
    if (call.target && call.other) servers[*call.target].push_back(*call.other);
  }
  for (const auto& [id, its_servers] : servers) {
    Resource& executor = snapshot.resources[id];
    if (!executor.source_name) NameExecutor(snapshot, executor, its_servers);
  }
}

}  // namespace

void NameByEntryFunctions(Snapshot& snapshot) {
  NameThreads(snapshot);
  NameExecutors(snapshot);
}

}  // namespace waitgraph
