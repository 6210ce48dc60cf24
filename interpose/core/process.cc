#include "interpose/core/process.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <span>

#include "interpose/core/arena.h"
#include "interpose/core/depot.h"
#include "interpose/core/fork.h"
#include "interpose/core/hooks.h"
#include "interpose/core/modules.h"
#include "interpose/core/monitor_filters.h"
#include "interpose/core/monitor_launch.h"
#include "interpose/core/monitor_verdict.h"
#include "interpose/core/slots.h"
#include "interpose/core/threads.h"
#include "interpose/platform/libc.h"
#include "interpose/platform/optional.h"
#include "interpose/platform/real.h"
#include "interpose/platform/sys.h"

namespace waitgraph::shim {
namespace {

uint64_t last_epoch;  // Survives fork, unlike the fork page.
bool constructor_has_run;
int quick_exit_status;

void StartProgram() {
  ResolveRealSymbols();
  libc::Probe();
  Sys(SYS_madvise, &fork_page, sizeof(fork_page), MADV_WIPEONFORK);
  FindOrStartMonitor();
}

void StartLedger() {
  if (!CreateLedger()) return;
  LedgerRoot().parent_pid = std::max(Sys(SYS_getppid), 0L);
  ResetSlots();
  ResetDepot();
  hooks::OnNewLedger();
  ResetModules();
  Store(fork_page.epoch, last_epoch);
}

// Registered before main, so it runs after the program's own handlers and destructors. glibc lets
// a handler call exit again, and then goes on with the new status.
void OnExit(int status, void* /*unused*/) {
  if (const Recording recording; recording) UpdateModules(recording);
  const int final_status = StatusAtExit(status);
  if (final_status != status) exit(final_status);
}

void OnQuickExit() {
  const int final_status = StatusAtExit(quick_exit_status);
  if (final_status != quick_exit_status) ExitNow(final_status);
}

// A command that does not fit is left out.
void RecordCommand(std::span<char*> arguments) {
  static char text[ledger::kMaxCommandSize];
  const long folder_size = Sys(SYS_getcwd, text, sizeof(text));
  if (folder_size <= 0) return;
  size_t size = AsWord(folder_size);
  for (const char* argument : arguments) {
    do {
      if (size == sizeof(text) || argument == nullptr) return;
      text[size++] = *argument;
    } while (*argument++ != '\0');
  }
  auto* command = NewRecord<ledger::Command>(Purpose::kHistory, size);
  if (command == nullptr) return;
  command->size = size;
  std::copy_n(text, size, reinterpret_cast<char*>(command + 1));
  Store(LedgerRoot().command, AsWord(command));
}

// glibc passes main's arguments to constructors.
__attribute__((constructor)) void StartShim(int argc, char** argv) {
  constructor_has_run = true;
  if (const Recording recording; recording) {
    RefreshOwnName(recording);
    RecordCommand({argv, AsWord(argc)});
  }
  HideAbsentFunctions();
  AdvertiseMonitor();
  WatchForks();
  on_exit(OnExit, nullptr);
  at_quick_exit(OnQuickExit);
}

}  // namespace

bool EnsureProcessStarted() {
  if (Load(fork_page.epoch) != 0) return true;
  // Without an environment yet, libc itself has not been initialised.
  if (last_epoch == 0 && environ == nullptr && !constructor_has_run) return false;
  if (!CompareAndSwap(fork_page.starting, 0, 1)) return false;
  const int saved_errno = errno;
  const bool is_new_program = last_epoch++ == 0;
  if (is_new_program) InheritFilters();
  ResetGate();
  if (is_new_program) StartProgram();
  StartLedger();
  errno = saved_errno;
  return fork_page.epoch != 0;
}

void ExpectQuickExit(int status) { quick_exit_status = status; }

}  // namespace waitgraph::shim
