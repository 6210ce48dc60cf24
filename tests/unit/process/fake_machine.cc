#include "tests/unit/process/fake_machine.h"

#include <algorithm>

namespace waitgraph::test {

class FakeMachine::View final : public ProcessView {
 public:
  View(Basics basics, std::shared_ptr<FakeProcess> process)
      : ProcessView(std::move(basics)), process_(std::move(process)) {}

  bool IsStillAsleep(const ThreadFacts& thread) const override {
    const std::optional<ThreadFacts> now = machine()->ReadThread(facts().pid, thread.tid);
    return now && now->sleeps == thread.sleeps && now->call == thread.call;
  }

  bool MayHaveThread(pid_t inner_tid) const override {
    return std::ranges::any_of(process_->threads, [&](const auto& each) {
      return each.second.inner_tid == inner_tid && each.second.state != RunState::kExited;
    });
  }

  std::optional<ThreadSample> SampleWithoutStopping(const ThreadFacts& thread) const override {
    const std::optional<ThreadFacts> now = machine()->ReadThread(facts().pid, thread.tid);
    if (!now || !now->registers) return std::nullopt;
    return ThreadSample{*now->registers, memory()};
  }

  std::optional<ThreadSample> SampleByStopping(const ThreadFacts& thread,
                                               bool /*has_woken*/) const override {
    process_->stopped_threads.push_back(thread.tid);
    return ThreadSample{Registers::At({}, process_->StackOf(thread.tid)), memory()};
  }

  std::unique_ptr<Symbolizer> OpenSymbols(SymbolRequest /*request*/) const override {
    return process_->symbols.Open();
  }

 private:
  std::vector<Mapping> ReadMappings() const override { return process_->mappings; }

  std::shared_ptr<FakeProcess> process_;
};

class FakeMachine::Files final : public Descriptors {
 public:
  explicit Files(const FakeMachine& machine) : machine_(machine) {}

  std::optional<std::map<int, std::string>> List(pid_t pid) override {
    std::map<int, std::string> names;
    const FakeProcess* process = machine_.Find(pid);
    if (process == nullptr) return names;
    if (process->is_denied) return std::nullopt;
    for (const auto& [fd, file] : process->files) names[fd] = file.name;
    return names;
  }

  std::optional<std::string> NameOf(Descriptor descriptor) override {
    const std::string name = At(descriptor).name;
    return name.empty() ? std::nullopt : std::optional(name);
  }

  bool IsSameFile(Descriptor one, Descriptor other) override {
    return At(one).name == At(other).name;
  }

  std::optional<Direction> SoleDirectionOf(Descriptor descriptor) override {
    ++machine_.reads;
    if (machine_.reads_fdinfo) return At(descriptor).direction;
    NoteFailure({"fdinfo", EIO});
    return std::nullopt;
  }

  std::vector<HeldFileLock> LocksOf(Descriptor descriptor) override {
    ++machine_.reads;
    return At(descriptor).locks;
  }

  std::optional<SocketPeer> PeerOf(pid_t pid, std::string_view socket) override {
    for (const auto& [fd, name] : List(pid).value_or(std::map<int, std::string>())) {
      if (name == socket) return At({pid, fd}).peer;
    }
    return std::nullopt;
  }

  bool HasQueuedFiles(Descriptor socket) override { return At(socket).has_queued_files; }

  std::optional<pid_t> MakerOf(Descriptor descriptor) override {
    return At(descriptor).is_from_outside ? std::nullopt : std::optional(descriptor.pid);
  }

  std::optional<bool> HasSocketTimeout(Descriptor descriptor, Direction /*direction*/) override {
    return At(descriptor).has_timeout;
  }

 private:
  FakeFile At(Descriptor descriptor) const {
    const FakeProcess* process = machine_.Find(descriptor.pid);
    const bool is_open = process != nullptr && process->files.contains(descriptor.fd);
    return is_open ? process->files.at(descriptor.fd) : FakeFile{};
  }

  const FakeMachine& machine_;
};

FakeProcess& FakeMachine::Start(pid_t pid, const std::string& name, pid_t parent) {
  FakeProcess& process = *(processes_[pid] = std::make_shared<FakeProcess>(pid, name));
  process.parent = parent;
  return process;
}

const FakeProcess* FakeMachine::Find(pid_t pid) const {
  const auto found = processes_.find(pid);
  return found != processes_.end() ? found->second.get() : nullptr;
}

absl::StatusOr<std::unique_ptr<ProcessView>> FakeMachine::Look(pid_t pid) {
  const FakeProcess* process = Find(pid);
  if (process == nullptr) return absl::NotFoundError("there is no such process");
  ProcessView::Basics basics{.facts = process->facts, .machine = this, .gaps = process->gaps};
  if (!process->is_denied) basics.memory = process->memory;
  for (const auto& [tid, thread] : process->threads) {
    basics.threads.push_back(ReadThread(pid, tid).value_or(thread));
  }
  return std::make_unique<View>(std::move(basics), processes_[pid]);
}

std::optional<std::vector<pid_t>> FakeMachine::ListProcesses() {
  std::vector<pid_t> pids;
  pids.reserve(processes_.size());
  for (const auto& [pid, process] : processes_) pids.push_back(pid);
  return pids;
}

std::optional<std::vector<pid_t>> FakeMachine::ListChildren(pid_t pid) {
  ++reads;
  if (!lists_children) {
    errno = EIO;
    return std::nullopt;
  }
  std::vector<pid_t> children;
  for (const auto& [child, process] : processes_) {
    if (process->parent == pid) children.push_back(child);
  }
  return children;
}

std::string FakeMachine::NameOf(pid_t pid) {
  return Find(pid) != nullptr ? Find(pid)->facts.name : "";
}

std::optional<pid_t> FakeMachine::ProcessOfThread(pid_t tid) {
  for (const auto& [pid, process] : processes_) {
    if (process->threads.contains(tid)) return pid;
  }
  return std::nullopt;
}

std::optional<ThreadFacts> FakeMachine::ReadThread(pid_t pid, pid_t tid) {
  if (ProcessOfThread(tid) != pid) return std::nullopt;
  ThreadFacts thread = Find(pid)->threads.at(tid);
  if (Find(pid)->is_denied) {
    thread.call.reset();
    thread.registers.reset();
  }
  return thread;
}

bool FakeMachine::SharePidNamespace(pid_t one, pid_t other) {
  return Find(one) != nullptr && Find(other) != nullptr &&
         Find(one)->pid_namespace == Find(other)->pid_namespace;
}

std::optional<pid_t> FakeMachine::PidAsSeenBy(pid_t parent, pid_t child) {
  if (Find(child) == nullptr) return std::nullopt;
  return SharePidNamespace(parent, child) ? Find(child)->facts.inner_pid : child;
}

std::unique_ptr<Descriptors> FakeMachine::OpenDescriptors() {
  return std::make_unique<Files>(*this);
}

}  // namespace waitgraph::test
