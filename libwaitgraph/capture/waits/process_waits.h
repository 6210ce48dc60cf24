// Turns waits for other processes into edges: children, pipes, sockets and file locks.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "libwaitgraph/capture/builder.h"
#include "libwaitgraph/capture/waits/file_locks.h"
#include "libwaitgraph/capture/waits/open_files.h"
#include "libwaitgraph/capture/waits/unseen_ends.h"
#include "libwaitgraph/process/system_calls.h"

namespace waitgraph {

class ProcessWaits {
 public:
  ProcessWaits(CaptureBuilder& builder, bool searches_machine)
      : builder_(builder), searches_machine_(searches_machine) {}

  void Add(const Subject& waiter);

 private:
  struct Dependency {
    ResourceKind kind;
    std::string name;
    std::set<pid_t> processes;  // Any one of them can end the wait.
    Patience patience = Patience::kForever;
    Confidence confidence = Confidence::kProven;
  };

  void NoteGap(const Subject& waiter, const FailedRead& failure);
  void NoteIfClosed(const Subject& waiter);
  void AddChildWait(const Subject& waiter, const ChildWait& wait);
  void AddTransferWait(const Subject& waiter, const Transfer& transfer);
  void AddFileLockWait(const Subject& waiter, const FileLockRequest& request);
  const std::set<pid_t>& OtherEndOfPipe(const std::string& pipe, Direction direction);
  bool MayBeEndedBySignal(const Subject& waiter, const Dependency& dependency) const;
  void Depend(const Subject& waiter, Dependency dependency);
  const OpenFiles& files();
  UnseenEnds& unseen_ends();

  CaptureBuilder& builder_;
  bool searches_machine_;
  Machine* machine_ = nullptr;  // That of the live targets, once one has been seen.
  std::unique_ptr<Descriptors> descriptors_;
  std::optional<OpenFiles> files_;
  std::optional<FileLocks> file_locks_;
  std::optional<UnseenEnds> unseen_ends_;
  std::map<std::pair<std::string, Direction>, std::set<pid_t>> other_ends_;
};

}  // namespace waitgraph
