#include "libwaitgraph/util/own_signals.h"

#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>

namespace waitgraph {

void RaiseWithDefaultAction(int signal) {
  std::signal(signal, SIG_DFL);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  sigset_t before;
  sigprocmask(SIG_UNBLOCK, &only, &before);
  raise(signal);
  sigprocmask(SIG_SETMASK, &before, nullptr);
}

void DieOf(int signal) {
  prctl(PR_SET_DUMPABLE, 0);
  RaiseWithDefaultAction(signal);
  _exit(128 + signal);
}

}  // namespace waitgraph
