// A process that a test makes up, and may change between looks or in the middle of one. Its threads
// and mutexes are laid out as glibc's are.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "libwaitgraph/process/process_view.h"
#include "libwaitgraph/process/system_calls.h"
#include "tests/unit/process/fake_memory.h"
#include "tests/unit/process/fake_symbols.h"

namespace waitgraph::test {

struct FakeFile {
  std::string name;                    // A path, "pipe:[1]" or "socket:[2]".
  std::optional<Direction> direction;  // Null for both.
  std::vector<HeldFileLock> locks;
  std::optional<SocketPeer> peer;
  std::optional<bool> has_timeout = false;  // Null if that cannot be told.
  bool has_queued_files = false;
  bool is_from_outside = false;
};

class FakeProcess {
 public:
  // It starts with a running main thread, whose tid is `pid`.
  FakeProcess(pid_t pid, const std::string& name);

  void AddThread(pid_t tid, const std::string& name = "");
  void EndThread(pid_t tid) { threads.erase(tid); }
  void Catch(int signal) { facts.caught_signals |= SignalBit(signal); }

  // Its pthread_t, and its stack pointer.
  Address HandleOf(pid_t tid) const { return StackOf(tid) + kStackSize; }
  Address StackOf(pid_t tid) const { return stacks_.at(tid); }

  // Each of these starts a new wait, or ends one.
  void Run(pid_t tid);
  void Sleep(pid_t tid, const SystemCall& call, const Calls& calls = {{"main"}});
  void WaitOnFutex(pid_t tid, const FutexWait& futex, const Calls& calls);
  void WaitForMutex(pid_t tid, Address mutex, const std::string& caller = "main");
  void Join(pid_t tid, pid_t joined);
  void Read(pid_t tid, int fd);
  void Write(pid_t tid, int fd);
  void WaitForChild(pid_t tid, pid_t child = -1);

  // Zeroes on the heap, and a value there.
  Address Allocate(size_t size);
  template <typename T>
  Address New(const T& value) {
    const Address address = Allocate(sizeof(T));
    memory->Write(address, value);
    return address;
  }

  // A page of zeroes with a name.
  Address NewGlobal(const std::string& name, const std::string& module = kProgramPath);

  // A page that is the same in every process that maps `inode`.
  Address MapShared(uint64_t inode);

  // A default mutex, locked unless `owner` is 0. With a name it is a global.
  Address NewMutex(pid_t owner, const std::string& name = "");
  void SetMutex(Address mutex, pid_t owner, int kind = 0);

  ProcessFacts facts;
  pid_t parent = 0;
  int pid_namespace = 0;
  bool is_denied = false;  // We have no permission to read it.
  bool is_frozen = false;
  std::vector<BlindSpot> gaps;
  std::map<pid_t, ThreadFacts> threads;
  std::shared_ptr<FakeMemory> memory = std::make_shared<FakeMemory>();
  std::vector<Mapping> mappings;
  FakeSymbols symbols;
  std::map<int, FakeFile> files;
  std::vector<pid_t> stopped_threads;  // Each time that one was stopped for its stack.

 private:
  static constexpr size_t kStackSize = kPageSize;

  std::map<pid_t, Address> stacks_;
  Address next_free_{0x7000'0000'0000};
};

}  // namespace waitgraph::test
