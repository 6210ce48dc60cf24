// The model's fields by name, listed once. Saving, loading and renumbering all walk
// these lists. The names are the saved report's format, so they never change.
#pragma once

#include <concepts>
#include <type_traits>
#include <vector>

#include "libwaitgraph/model/report.h"

namespace waitgraph {

template <typename T, typename Struct>
concept Is = std::same_as<std::remove_const_t<T>, Struct>;

// So that a report from before the field is saved again as it was. Saving visits constant rows.
template <typename Field>
void SavedIfSet(const char* name, Field& field, auto& visit) {
  if (field != Field() || !std::is_const_v<Field>) visit(name, field);
}

void Fields(Is<Frame> auto& it, auto& visit) {
  visit("function", it.function);
  visit("file", it.file);
  visit("line", it.line);
  visit("module", it.module);
  visit("offset", it.offset);
  visit("inlined", it.is_inlined);
  visit("library", it.is_library);
  SavedIfSet("interrupted", it.is_interrupted, visit);
  SavedIfSet("coroutine", it.is_coroutine, visit);
  visit("build_id", it.build_id);
}

void Fields(Is<Stack> auto& it, auto& visit) {
  visit("frames", it.frames);
  visit("cut_short", it.is_cut_short);
  visit("first_seen", it.is_first_seen);
  visit("test", it.test);
  SavedIfSet("read_later", it.is_read_later, visit);
  SavedIfSet("other_thread", it.is_from_other_thread, visit);
}

void Fields(Is<Process> auto& it, auto& visit) {
  visit("pid", it.pid);
  visit("name", it.name);
  visit("host", it.host);
  visit("test", it.test);
  visit("has_ledger", it.has_ledger);
  visit("expects_alarm", it.expects_alarm);
  SavedIfSet("killed", it.was_killed, visit);
  SavedIfSet("forked", it.is_forked, visit);
}

void Fields(Is<Hold> auto& it, auto& visit) {
  visit("actor", it.actor);
  visit("mode", it.mode);
  visit("lease_left_ms", it.lease_left_ms);
  visit("standing", it.standing);
  visit("confidence", it.confidence);
  visit("stack", it.stack);
}

void Fields(Is<Signal> auto& it, auto& visit) {
  visit("actor", it.actor);
  visit("stack", it.stack);
  visit("had_waiters", it.had_waiters);
  SavedIfSet("sole", it.is_sole, visit);
  SavedIfSet("only", it.is_only, visit);
  SavedIfSet("unguarded", it.is_unguarded, visit);
}

void Fields(Is<SourceName> auto& it, auto& visit) {
  visit("member", it.member);
  visit("type", it.type);
  visit("variable", it.variable);
  visit("function", it.function);
  visit("address", it.address);
}

void Fields(Is<ModulePlace> auto& it, auto& visit) {
  visit("module", it.module);
  visit("build_id", it.build_id);
  visit("offset", it.offset);
}

void Fields(Is<Resource> auto& it, auto& visit) {
  visit("kind", it.kind);
  visit("process", it.process);
  visit("address", it.address);
  visit("name", it.name);
  visit("source_name", it.source_name);
  visit("global", it.global);
  visit("detail", it.detail);
  visit("need", it.need);
  visit("holds", it.holds);
  visit("last_signal", it.last_signal);
  visit("layer", it.layer);
  SavedIfSet("signallers", it.signallers, visit);
  SavedIfSet("knows_signallers", it.knows_signallers, visit);
  visit("backlog", it.backlog);
}

void Fields(Is<Wait> auto& it, auto& visit) {
  visit("resource", it.resource);
  visit("shared", it.is_shared);
  visit("relock", it.is_relock);
  visit("patience", it.patience);
  visit("time_left_ms", it.time_left_ms);
  visit("confidence", it.confidence);
  visit("idles_on", it.idles_on);
  SavedIfSet("unconditional", it.is_unconditional, visit);
  SavedIfSet("on_own_queue", it.is_on_own_queue, visit);
}

void Fields(Is<BlockedCall> auto& it, auto& visit) {
  visit("function", it.function);
  visit("advice", it.advice);
  visit("meant_to_end", it.is_meant_to_end);
}

void Fields(Is<Actor> auto& it, auto& visit) {
  visit("kind", it.kind);
  visit("process", it.process);
  visit("tid", it.tid);
  visit("name", it.name);
  visit("entry", it.entry);
  visit("activity", it.activity);
  visit("system_call", it.system_call);
  visit("library_call", it.library_call);
  visit("query", it.query);
  visit("waits", it.waits);
  visit("wait_token", it.wait_token);
  visit("settled", it.is_settled);
  SavedIfSet("looping", it.is_looping, visit);
  SavedIfSet("busy", it.is_busy, visit);
  visit("waited_ms", it.waited_ms);
  visit("stack", it.stack);
  visit("fork_stack", it.fork_stack);
  visit("closed_descriptor", it.closed_descriptor);
}

void Fields(Is<HeldLock> auto& it, auto& visit) {
  visit("lock", it.lock);
  visit("shared", it.is_shared);
  visit("stack", it.stack);
  visit("other_stack", it.other_stack);
}

void Fields(Is<Trace> auto& it, auto& visit) {
  visit("served", it.served);
  visit("called", it.called);
  visit("pair", it.pair);
  visit("ms", it.ms);
}

void Fields(Is<Overrun> auto& it, auto& visit) {
  visit("actual_ms", it.actual_ms);
  visit("limit_ms", it.limit_ms);
}

void Fields(Is<Incident> auto& it, auto& visit) {
  visit("kind", it.kind);
  visit("confidence", it.confidence);
  visit("count", it.count);
  visit("actor", it.actor);
  visit("stack", it.stack);
  visit("other", it.other);
  visit("origin", it.origin);
  visit("target", it.target);
  visit("shared", it.is_shared);
  visit("held", it.held);
  visit("text", it.text);
  visit("subjects", it.subjects);
  visit("traces", it.traces);
  visit("overrun", it.overrun);
  visit("objects", it.objects);
}

void Fields(Is<OrderEdge> auto& it, auto& visit) {
  visit("actor", it.actor);
  visit("lock", it.lock);
  visit("shared", it.is_shared);
  visit("stack", it.stack);
  visit("held", it.held);
}

void Fields(Is<OrderCycle> auto& it, auto& visit) {
  visit("edges", it.edges);
  visit("excuse", it.excuse);
  visit("count", it.count);
}

void Fields(Is<Moment> auto& it, auto& visit) {
  visit("transition", it.transition);
  visit("name", it.name);
  visit("elapsed_us", it.elapsed_us);
  visit("actor", it.actor);
  visit("stack", it.stack);
}

void Fields(Is<StepStatus> auto& it, auto& visit) {
  visit("name", it.name);
  visit("state", it.state);
  visit("unmet", it.unmet);
}

void Fields(Is<TrackedObject> auto& it, auto& visit) {
  visit("process", it.process);
  visit("address", it.address);
  visit("name", it.name);
  visit("generation", it.generation);
  visit("phase", it.phase);
  visit("queued", it.queued);
  visit("started", it.started);
  visit("finished", it.finished);
  visit("pending", it.pending);
  visit("timeline", it.timeline);
  visit("steps", it.steps);
  visit("current", it.is_current);
  visit("workers", it.workers);
  visit("runners", it.runners);
  visit("waiters", it.waiters);
  visit("borrowers", it.borrowers);
}

void Fields(Is<Snapshot> auto& it, auto& visit) {
  visit("processes", it.processes.rows);
  visit("actors", it.actors.rows);
  visit("resources", it.resources.rows);
  visit("stacks", it.stacks.rows);
  visit("objects", it.objects.rows);
  visit("events", it.incidents);
  visit("order_cycles", it.order_cycles);
  visit("blind_spots", it.blind_spots);
}

void Fields(Is<Fact> auto& it, auto& visit) {
  visit("relation", it.relation);
  visit("actor", it.actor);
  visit("resource", it.resource);
  visit("stack", it.stack);
  visit("confidence", it.confidence);
}

void Fields(Is<Victim> auto& it, auto& visit) {
  visit("actor", it.actor);
  visit("kind", it.kind);
  visit("id", it.id);
  visit("name", it.name);
  visit("pid", it.pid);
  visit("host", it.host);
  visit("reason", it.reason);
}

void Fields(Is<Replays> auto& it, auto& visit) {
  visit("tried", it.tried);
  visit("struck", it.struck);
}

void Fields(Is<SearchSummary> auto& it, auto& visit) {
  visit("runs", it.runs);
  visit("replays", it.replays);
  visit("failed_runs", it.failed_runs);
  visit("points", it.points);
  visit("points_tried", it.points_tried);
  visit("seed", it.seed);
}

void Fields(Is<Finding> auto& it, auto& visit) {
  visit("kind", it.kind);
  visit("severity", it.severity);
  visit("confidence", it.confidence);
  visit("rule", it.rule_name);
  visit("summary", it.summary);
  visit("fingerprint", it.fingerprint);
  visit("other_fingerprints", it.other_fingerprints);
  visit("new", it.is_new);
  visit("tests", it.tests);
  visit("count", it.count);
  visit("culprits", it.culprits);
  visit("steps", it.facts);
  visit("victim", it.victim);
  visit("time_left_ms", it.time_left_ms);
  visit("blocked", it.blocked);
  visit("objects", it.objects);
  visit("remarks", it.remarks);
  visit("advice", it.advice);
  visit("recipe", it.recipe);
  SavedIfSet("recipe_steps", it.recipe_steps, visit);
  visit("replays", it.replays);
  visit("outcome", it.outcome);
  visit("outcome_reason", it.outcome_reason);
}

void Fields(Is<Suppression> auto& it, auto& visit) {
  visit("kind", it.kind);
  visit("pattern", it.pattern);
  visit("count", it.count);
}

void Fields(Is<WatchSummary> auto& it, auto& visit) {
  visit("programs", it.programs);
  visit("processes", it.processes);
  visit("duration_ms", it.duration_ms);
}

void Fields(Is<ClassOrder> auto& it, auto& visit) {
  visit("outer", it.outer);
  visit("inner", it.inner);
  visit("place", it.place);
}

void Fields(Is<Report> auto& it, auto& visit) {
  visit("overview", it.overview);
  visit("provoke", it.search);
  visit("watched", it.watched);
  visit("findings", it.findings);
  visit("hints", it.hints);
  visit("ruled_out", it.ruled_out);
  visit("chains", it.chains);
  visit("shutdowns", it.shutdowns);
  visit("suppressions", it.suppressions);
  visit("hierarchy", it.hierarchy);
  visit("snapshot", it.snapshot);
}

template <typename T>
concept Optional = requires(T value) {
  value.has_value();
};

template <typename T>
concept HasUnknowns = requires(T row) {
  row.unknowns;
};

template <typename T>
concept List = std::same_as<std::remove_const_t<T>, std::vector<typename T::value_type>>;

}  // namespace waitgraph
