#include "libwaitgraph/report/blind_spots.h"

#include <fmt/format.h>

#include <set>

#include "libwaitgraph/report/describe.h"

namespace waitgraph {
namespace {

std::string_view SentenceFor(BlindSpotKind kind) {
  switch (kind) {
    case BlindSpotKind::kStaticProgram:
      return "{name} is statically linked, so it ignores LD_PRELOAD and its locks are not "
             "recorded; link it dynamically, with glibc";
    case BlindSpotKind::kPrivilegedProgram:
      return "{name} is setuid or has capabilities, so it ignores LD_PRELOAD and its locks are not "
             "recorded; run a copy without them";
    case BlindSpotKind::kOtherLibc:
      return "{name} is built for {detail}, so the shim cannot enter it and its locks are not "
             "recorded; build it for 64-bit glibc to have them checked";
    case BlindSpotKind::kNoLedger:
      return "{name} sent no ledger, so its locks are not recorded; keep LD_PRELOAD and "
             "WAITGRAPH_MONITOR in its environment, and check that it is neither static nor "
             "setuid, "
             "and its limits on descriptors and file size";
    case BlindSpotKind::kMonitorNotReached:
      return "{name} has not reached this monitor, so only its hangs are seen here; if it is in "
             "another network namespace, start waitgraph inside that";
    case BlindSpotKind::kOutlivedCommand:
      return "{processes} outlived the command, and went unwatched from then on";
    case BlindSpotKind::kUnfinished:
      return "the run is still going, or waitgraph was killed before it could finish this report";
    case BlindSpotKind::kCutShort:
      return "{name} was cut short{by_detail}, so the rest of its run was not seen";
    case BlindSpotKind::kKilledWhileBlocked:
      return "{name} was killed{by_detail} while each of its threads waited for another, with no "
             "timeout, so it may have hung; a shorter --timeout shows where they wait";
    case BlindSpotKind::kMonitorFailed:
      return "part of the run went unwatched: {detail}";
    case BlindSpotKind::kForeignProc:
      return "/proc is missing or shows another PID namespace, so only what the shim records is "
             "seen; mount one for this namespace, as unshare --mount-proc does";
    case BlindSpotKind::kUnreadableProcFile:
      return "could not read {path} of {process} in /proc ({detail}), so some of its waits may be "
             "missing";
    case BlindSpotKind::kNoSystemCalls:
      return "the system calls of {process} cannot be read ({detail}), as under gVisor, so only "
             "the waits that the shim records are seen";
    case BlindSpotKind::kCannotEnd:
      return "process {pid} could not be ended ({detail}), and is left as it is";
    case BlindSpotKind::kSandboxed:
      return "{name} runs under a seccomp filter that forbids calls which recording needs, so some "
             "of its locks, or of its children's, were not recorded";
    case BlindSpotKind::kLedgerNotCreated:
      return "{name} could not create its ledger, so its locks were not recorded; check its limits "
             "on descriptors, file size and memory";
    case BlindSpotKind::kLostRecords:
      return "the monitor could not take in the records of {some_process} ({detail})";
    case BlindSpotKind::kUnreadableLedger:
      return "process {pid} is not recorded: {detail}";
    case BlindSpotKind::kFullLedger:
      return "the ledger of {process} ran out of room, so some locks or events went unrecorded; "
             "unless it takes millions of new pairs of locks a second, check its limits on "
             "descriptors, file size and memory";
    case BlindSpotKind::kUnknownRecords:
      return "the ledger of {process} has records of a kind that this waitgraph does not know, and "
             "they are left out; use a newer release";
    case BlindSpotKind::kInterruptedRecording:
      return "a signal handler of {process} jumped out of the shim, so one lock operation may have "
             "gone unrecorded";
    case BlindSpotKind::kUnlistedModules:
      return "libraries that {process} loaded later could not be listed, so places in them have no "
             "names";
    case BlindSpotKind::kForgottenHolders:
      return "some holders of locks in {process} are not known: too many threads ended with locks "
             "held, or a forked child could not tell whether a lock is shared";
    case BlindSpotKind::kMissingFunction:
      return "{process} called a framework's function that no loaded library defines, and the call "
             "did nothing";
    case BlindSpotKind::kUnknownLibrary:
      return "{process} uses a release of Qt or abseil with lock functions that waitgraph does not "
             "know, so those locks are left alone and their order is not checked";
    case BlindSpotKind::kUntrustedOwners:
      return "{process} often releases locks on other threads than took them, so no owner of that "
             "type of lock is trusted";
    case BlindSpotKind::kTooManyObjects:
      return "{process} has {count} tracked objects in use or shutting down, and only the oldest "
             "{limit} are shown";
    case BlindSpotKind::kTooManyOrders:
      return "{name} (pid {pid}) has more lock orders than fit in {limit_mib} MiB, so some went "
             "unchecked; raise --order-memory";
    case BlindSpotKind::kTooManyCycles:
      return "the lock orders of {name} (pid {pid}) have too many cycles to check them all; try a "
             "smaller run";
    case BlindSpotKind::kAccessDenied:
      return "no permission to read process {pid}; run with sudo, lower Yama's restriction (sysctl "
             "kernel.yama.ptrace_scope=0), or give the container --cap-add=SYS_PTRACE";
    case BlindSpotKind::kExitedWhileRead:
      return "process {pid} exited while it was being read, so stacks may be missing";
    case BlindSpotKind::kTruncatedCore:
      return "{path} is truncated to {count} of its {limit} bytes, so owners and stacks may be "
             "missing";
    case BlindSpotKind::kWrongExecutable:
      return "{path} is not the build that made this core (its build-id differs), so it was not "
             "used";
    case BlindSpotKind::kMissingModule:
      return "{path} cannot be opened, so its frames have no source lines; give the original "
             "({build_id}) with --debug-dir or, for a core file, --exe or --sysroot";
    case BlindSpotKind::kWrongModule:
      return "{path} is not the build that ran (its build-id differs), so its frames have no "
             "source lines; give the original ({build_id}) with --debug-dir or, for a core file, "
             "--exe or --sysroot";
    case BlindSpotKind::kNoDebugInfo:
      return "{path} ({build_id}) has no usable debug information; build it with -g, or give its "
             "debug file with --debug-dir, now or to show with the saved report";
    case BlindSpotKind::kHugeDebugInfo:
      return "{path} ({build_id}) has too much compressed debug information to read quickly; give "
             "--all-frames, or save the report and show it";
    case BlindSpotKind::kGoroutines:
      return "{process} runs Go, whose goroutines and their waits are not seen; SIGQUIT makes it "
             "print them and exit";
    case BlindSpotKind::kJavaThreads:
      return "{process} runs a JVM, whose Java frames and locks are not seen; jstack shows them, "
             "and finds their deadlocks";
    case BlindSpotKind::kDatabaseNotGiven:
      return "a thread waits for PostgreSQL; give --postgres to see what holds up its session";
    case BlindSpotKind::kDatabaseUnreadable:
      return "could not read PostgreSQL ({detail}), so its sessions and locks were missing";
    case BlindSpotKind::kDatabaseTooSlow:
      return "PostgreSQL did not answer in time, so its sessions and locks are missing";
    case BlindSpotKind::kSessionsHidden:
      return "PostgreSQL hides the state of other roles' sessions; grant pg_read_all_stats to the "
             "role in --postgres";
    case BlindSpotKind::kSessionNotShown:
      return "a thread waits for a PostgreSQL session that --postgres did not show";
    case BlindSpotKind::kPublicationFailed:
      return "could not publish to Redis at {name} ({detail}), so the cluster has not seen all of "
             "this host";
    case BlindSpotKind::kPublicationTooSlow:
      return "Redis at {name} was too slow to take the last publication";
    case BlindSpotKind::kClusterUnreadable:
      return "cannot read Redis at {name}: {detail}";
    case BlindSpotKind::kNoHosts:
      return "no host is publishing now; start the services with waitgraph run --publish";
    case BlindSpotKind::kSilentHost:
      return "host {name} (monitor {detail}) has gone silent, so its state is unknown and its "
             "waits are left out";
    case BlindSpotKind::kSkippedRecords:
      return "skipped {records} in Redis as malformed, over 8 MiB or from another release";
    case BlindSpotKind::kPointGone:
      return "the recipe holds a thread {detail}, but no file that was loaded has code there any "
             "more; build with -g, or get a new recipe from waitgraph provoke";
    case BlindSpotKind::kPointNotReached:
      return "the recipe holds a thread {detail}, but no thread did that there; if the code has "
             "changed, get a new recipe from waitgraph provoke";
    case BlindSpotKind::kTooManyPoints:
      return "the command has more points than can be listed, so some were never tried; provoke "
             "fewer tests at a time";
    case BlindSpotKind::kUnconfirmedCycle:
      return "a cycle was seen, but its hosts did not confirm it in time";
    case BlindSpotKind::kUnknownValue:
      return "this waitgraph does not know \"{name}\" in {path}, so it draws no conclusion from "
             "that; use a newer release";
    case BlindSpotKind::kMoreUnknownValues:
      return "there are more values that this waitgraph does not know; use a newer release";
    case BlindSpotKind::kWatchCutShort:
    case BlindSpotKind::kSavedNote:
    case BlindSpotKind::kSavedSentence:
      break;
  }
  return "{detail}";
}

}  // namespace

std::string DescribeBlindSpot(const BlindSpot& spot) {
  return fmt::format(
      fmt::runtime(SentenceFor(spot.kind)), fmt::arg("name", spot.name), fmt::arg("pid", spot.pid),
      fmt::arg("path", spot.path), fmt::arg("count", spot.count), fmt::arg("limit", spot.limit),
      fmt::arg("limit_mib", spot.limit >> 20), fmt::arg("detail", spot.detail),
      fmt::arg("by_detail", spot.detail.empty() ? "" : " by " + spot.detail),
      fmt::arg("build_id", spot.detail.empty() ? "no build-id" : "build-id " + spot.detail),
      fmt::arg("some_process", spot.pid == 0 ? "a process" : fmt::format("process {}", spot.pid)),
      fmt::arg("process", DescribeProcess({.pid = spot.pid, .name = spot.name})),
      fmt::arg("processes", Counted(spot.count, "process")),
      fmt::arg("records", Counted(spot.count, "record")));
}

std::vector<std::string> DescribeBlindSpots(std::span<const BlindSpot> spots) {
  std::vector<std::string> sentences;
  std::set<std::string> said;
  for (const BlindSpot& spot : spots) {
    std::string sentence = DescribeBlindSpot(spot);
    if (said.insert(sentence).second) sentences.push_back(std::move(sentence));
  }
  return sentences;
}

}  // namespace waitgraph
