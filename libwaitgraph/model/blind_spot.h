// Something that could not be seen, and why. report/blind_spots.cc has a sentence for each kind.
#pragma once

#include <cstdint>
#include <string>

#include "libwaitgraph/model/named_enum.h"

namespace waitgraph {

// The trait of a kind that cannot hide a finding. Every other kind is a gap.
inline constexpr uint32_t kHidesNoFinding = 1;

// ROW(enumerator, stable name[, trait]), and the members of BlindSpot that the kind uses.
// clang-format off
#define WAITGRAPH_BLIND_SPOT_KINDS(ROW) \
  ROW(kStaticProgram, "static-program")               /* name */ \
  ROW(kPrivilegedProgram, "privileged-program")       /* name */ \
  ROW(kOtherLibc, "other-libc")                       /* name, detail: what it is built for */ \
  ROW(kNoLedger, "no-ledger")                         /* name */ \
  ROW(kMonitorNotReached, "monitor-not-reached")      /* name */ \
  ROW(kOutlivedCommand, "outlived-command")           /* count of processes */ \
  ROW(kUnfinished, "unfinished") \
  ROW(kCutShort, "cut-short")                         /* name, detail: the signal, if it is known */ \
  ROW(kKilledWhileBlocked, "killed-while-blocked")    /* name, detail: the signal, if it is known */ \
  ROW(kMonitorFailed, "monitor-failed")               /* detail */ \
  ROW(kForeignProc, "foreign-proc") \
  ROW(kUnreadableProcFile, "unreadable-proc-file")    /* name, pid, path: its last part, detail */ \
  ROW(kNoSystemCalls, "no-system-calls")              /* name, pid, detail */ \
  ROW(kCannotEnd, "cannot-end")                       /* pid, detail */ \
  ROW(kSandboxed, "sandboxed")                        /* name */ \
  ROW(kLedgerNotCreated, "ledger-not-created")        /* name */ \
  ROW(kLostRecords, "lost-records")                   /* pid: 0 if unknown, detail */ \
  ROW(kUnreadableLedger, "unreadable-ledger")         /* pid, detail */ \
  ROW(kFullLedger, "full-ledger")                     /* name, pid */ \
  ROW(kUnknownRecords, "unknown-records")             /* name, pid */ \
  ROW(kInterruptedRecording, "interrupted-recording") /* name, pid */ \
  ROW(kUnlistedModules, "unlisted-modules", kHidesNoFinding) /* name, pid */ \
  ROW(kForgottenHolders, "forgotten-holders")         /* name, pid */ \
  ROW(kMissingFunction, "missing-function")           /* name, pid */ \
  ROW(kUnknownLibrary, "unknown-library")             /* name, pid */ \
  ROW(kUntrustedOwners, "untrusted-owners")           /* name, pid */ \
  ROW(kTooManyObjects, "too-many-objects")            /* name, pid, count, limit */ \
  ROW(kTooManyOrders, "too-many-orders")              /* name, pid, limit in bytes */ \
  ROW(kTooManyCycles, "too-many-cycles")              /* name, pid */ \
  ROW(kAccessDenied, "access-denied")                 /* pid */ \
  ROW(kExitedWhileRead, "exited-while-read")          /* pid */ \
  ROW(kWatchCutShort, "watch-cut-short")              /* detail */ \
  ROW(kTruncatedCore, "truncated-core")               /* path, count of bytes, limit: its whole size */ \
  ROW(kWrongExecutable, "wrong-executable")           /* path */ \
  ROW(kMissingModule, "missing-module", kHidesNoFinding) /* path */ \
  ROW(kWrongModule, "wrong-module", kHidesNoFinding) /* path */ \
  ROW(kNoDebugInfo, "no-debug-info", kHidesNoFinding) /* path, detail: its build id, if any */ \
  ROW(kHugeDebugInfo, "huge-debug-info", kHidesNoFinding) /* path, detail: its build id, if any */ \
  ROW(kGoroutines, "goroutines")                      /* name, pid */ \
  ROW(kJavaThreads, "java-threads")                   /* name, pid */ \
  ROW(kDatabaseNotGiven, "database-not-given") \
  ROW(kDatabaseUnreadable, "database-unreadable")     /* detail */ \
  ROW(kDatabaseTooSlow, "database-too-slow") \
  ROW(kSessionsHidden, "sessions-hidden") \
  ROW(kSessionNotShown, "session-not-shown") \
  ROW(kPublicationFailed, "publication-failed", kHidesNoFinding) /* name of the server, detail */ \
  ROW(kPublicationTooSlow, "publication-too-slow", kHidesNoFinding) /* name of the server */ \
  ROW(kClusterUnreadable, "cluster-unreadable")       /* name of the server, detail */ \
  ROW(kNoHosts, "no-hosts") \
  ROW(kSilentHost, "silent-host")                     /* name, detail: its monitor's pid, from its key */ \
  ROW(kSkippedRecords, "skipped-records")             /* count */ \
  ROW(kUnconfirmedCycle, "unconfirmed-cycle") \
  ROW(kPointGone, "point-gone")                       /* detail: the point */ \
  ROW(kPointNotReached, "point-not-reached")          /* detail: the point */ \
  ROW(kTooManyPoints, "too-many-points") \
  ROW(kUnknownValue, "unknown-value")                 /* name of the value, path of its field */ \
  ROW(kMoreUnknownValues, "more-unknown-values") \
  ROW(kSavedNote, "saved-note", kHidesNoFinding)      /* detail */ \
  ROW(kSavedSentence, "saved-sentence")               /* detail, name of its kind if that was saved */
// clang-format on
WAITGRAPH_NAMED_ENUM(BlindSpotKind, WAITGRAPH_BLIND_SPOT_KINDS);

struct BlindSpot {
  BlindSpotKind kind = BlindSpotKind::kSavedSentence;
  std::string name;  // Of the process, unless the kind says otherwise.
  int32_t pid = 0;
  std::string path;
  uint64_t count = 0;
  uint64_t limit = 0;
  std::string detail;  // As the system, a server or a saved report gave it.

  auto operator<=>(const BlindSpot&) const = default;  // NOLINT(modernize-use-nullptr)
};

inline bool IsGap(const BlindSpot& spot) { return !RowHasTrait(spot.kind, kHidesNoFinding); }

}  // namespace waitgraph
