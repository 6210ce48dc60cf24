#include "interpose/core/monitor_filters.h"

#include <fcntl.h>
#include <unistd.h>

#include "interpose/core/arena.h"
#include "interpose/core/modules.h"
#include "interpose/core/monitor_link.h"
#include "interpose/core/recording.h"
#include "interpose/platform/sys.h"

namespace waitgraph::shim {
namespace {

uint64_t inherited_filters;  // Counting the monitor's own.
uint64_t installed_filters;

// The dynamic loader has just made the same calls. 0 without /proc.
uint64_t CountOwnFilters() {
  static char status[8192];
  const long fd = Sys(SYS_openat, AT_FDCWD, "/proc/self/status", O_RDONLY | O_CLOEXEC);
  if (fd < 0) return 0;
  const long size = Sys(SYS_read, fd, status, sizeof(status));
  Sys(SYS_close, fd);
  return size > 0 ? protocol::CountFilters({status, AsWord(size)}) : 0;
}

}  // namespace

void InheritFilters() {
  const std::optional<MonitorAddress> address = FindMonitorAddress(environ);
  if (!address) return;
  Forbid(address->forbidden);
  inherited_filters = address->filter_count;
  if (CountOwnFilters() > inherited_filters) Forbid(ForbiddenByUnknownFilter());
}

void CountMonitorFilters(uint64_t count) { inherited_filters = count; }

void PrepareForFilter() {
  if (const Recording recording; recording) {
    UpdateModules(recording);
    ReserveRoom();
  }
}

void AdoptFilter(const sock_fprog* filter) {
  Forbid(filter != nullptr ? ForbiddenBy({filter->filter, filter->len}) : ForbiddenInStrictMode());
  Add(installed_filters, 1);
  BequeathFilters(environ);
  // A program that it runs could not even say that it goes unrecorded.
  const bool hides_descendants = MayCall(SYS_execve) && !MayCall(SYS_shmat) && !MaySendLedger();
  if (hides_descendants || !MayMapPrivate()) NoteGap(ledger::Gap::kSandboxed);
}

void BequeathFilters(char* const* environment) {
  if (Load(installed_filters) == 0) return;
  SetFiltersInAddress(environment, inherited_filters + Load(installed_filters), ForbiddenCalls());
}

}  // namespace waitgraph::shim
