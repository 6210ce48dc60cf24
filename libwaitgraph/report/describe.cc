#include "libwaitgraph/report/describe.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "libwaitgraph/report/paragraphs.h"

namespace waitgraph {
namespace {

// "Shard::rows_mu_ of the Shard at 0x5568", "Account::mu of accounts[1]" or "done in main".
std::string DescribeSourceName(const SourceName& name) {
  std::string whole = name.variable;
  if (!name.function.empty()) whole += " in " + ShortFunctionName({.function = name.function});
  if (whole.empty() && !name.type.empty()) whole = "the " + name.type;
  return fmt::format("{}{}{}{}", name.member, name.member.empty() || whole.empty() ? "" : " of ",
                     whole, name.address ? fmt::format(" at {:#x}", Raw(*name.address)) : "");
}

}  // namespace

std::string_view NounFor(const Resource& resource) {
  const auto* row = std::ranges::find(kResourceKinds, resource.kind, &ResourceKindRow::value);
  return row != kResourceKinds.end() ? row->noun : KindNameOf(resource);
}

std::string DescribeProcess(const Process& process) {
  if (process.pid == 0 && !process.name.empty()) return process.name;  // A database server.
  return fmt::format("{}{} (pid {}{}{})", process.name.empty() ? "process" : process.name,
                     process.is_forked ? "'s forked child" : "", process.pid,
                     process.host.empty() ? "" : " on ", process.host);
}

std::string DescribeProcess(const Snapshot& snapshot, ProcessId id) {
  return DescribeProcess(snapshot.processes[id]);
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
  if (actor.kind != ActorKind::kThread)
    return fmt::format("{} \"{}\" ({})", KindNameOf(actor), actor.name, actor.tid);
  const std::string& name = ShownNameOf(actor);
  if (name.empty()) return actor.tid == 0 ? "a thread" : fmt::format("thread {}", actor.tid);
  if (actor.tid == 0) return fmt::format("\"{}\"", name);
  return fmt::format("\"{}\" ({})", name, actor.tid);
}

std::string DescribeResource(const Snapshot& snapshot, ResourceId id) {
  const Resource& resource = snapshot.resources[id];
  const std::string_view noun = NounFor(resource);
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
  if (resource.kind == ResourceKind::kLibraryCall) return resource.name;
  if (IsQuoted(resource.kind)) return fmt::format("{} \"{}\"", noun, resource.name);
  if (resource.source_name)
    return fmt::format("{} {}", noun, DescribeSourceName(*resource.source_name));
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
  if (resource.kind == ResourceKind::kSpinlock && resource.address == Address{}) return "a lock";
  return fmt::format("{} {:#x}", noun, Raw(resource.address));
}

std::string CountActors(const Snapshot& snapshot, std::span<const ActorId> actors) {
  std::map<std::pair<ActorKind, std::string_view>, uint64_t> counts;
  for (const ActorId id : actors)
    ++counts[{snapshot.actors[id].kind, KindNameOf(snapshot.actors[id])}];
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [kind, count] : counts) parts.push_back(Counted(count, kind.second));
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

std::vector<std::string> Wrapped(std::string_view text, size_t first_width, size_t later_width) {
  std::vector<std::string> lines(1);
  for (const absl::string_view word :
       absl::StrSplit(absl::string_view(text.data(), text.size()), ' ')) {
    const size_t width = lines.size() == 1 ? first_width : later_width;
    if (!lines.back().empty() && lines.back().size() + word.size() >= width) lines.emplace_back();
    lines.back().append(lines.back().empty() ? "" : " ").append(word.data(), word.size());
  }
  return lines;
}

std::string Counted(uint64_t count, std::string_view noun) {
  if (count == 1) return fmt::format("1 {}", noun);
  return fmt::format("{} {}{}", count, noun,
                     noun.ends_with('s') || noun.ends_with('x') ? "es" : "s");
}

std::string DescribeDuration(uint64_t ms) {
  return ms < 1000 ? fmt::format("{} ms", ms) : fmt::format("{}.{} s", ms / 1000, ms % 1000 / 100);
}

}  // namespace waitgraph
