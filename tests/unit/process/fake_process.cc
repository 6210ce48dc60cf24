#include "tests/unit/process/fake_process.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>

#include <algorithm>

namespace waitgraph::test {
namespace {

constexpr uint64_t kTidInDescriptor = 0x2d0;

}  // namespace

FakeProcess::FakeProcess(pid_t pid, const std::string& name)
    : facts{.pid = pid, .inner_pid = pid, .name = name} {
  AddThread(pid, name);
}

void FakeProcess::AddThread(pid_t tid, const std::string& name) {
  threads[tid] = {.tid = tid, .inner_tid = tid, .name = name};
  stacks_[tid] = Allocate(kStackSize + kPageSize);
  const Address handle = HandleOf(tid);
  memory->Write(handle, std::array{handle, Address{}, handle});
  memory->Write(handle + kTidInDescriptor, tid);
  Run(tid);
}

void FakeProcess::Run(pid_t tid) {
  ThreadFacts& thread = threads.at(tid);
  thread.state = RunState::kRunning;
  thread.call.reset();
  thread.registers.reset();
  symbols.SetStack(StackOf(tid), {{"main"}});
}

void FakeProcess::Sleep(pid_t tid, const SystemCall& call, const Calls& calls) {
  ThreadFacts& thread = threads.at(tid);
  thread.state = RunState::kSleeping;
  ++thread.sleeps;
  thread.call = call;
  thread.registers = Registers::At(symbols.PcIn(calls.front()), StackOf(tid));
  symbols.SetStack(StackOf(tid), calls);
}

void FakeProcess::WaitOnFutex(pid_t tid, const FutexWait& futex, const Calls& calls) {
  const uint64_t operation = (futex.inherits_priority ? FUTEX_LOCK_PI : FUTEX_WAIT) |
                             (futex.is_private ? FUTEX_PRIVATE_FLAG : 0);
  const uint64_t timeout = futex.has_timeout ? Raw(StackOf(tid)) : 0;
  Sleep(tid, {SYS_futex, {Raw(futex.word), operation, futex.expected, timeout}}, calls);
}

void FakeProcess::WaitForMutex(pid_t tid, Address mutex, const std::string& caller) {
  const bool is_shared = std::ranges::any_of(mappings, [&](const Mapping& each) {
    return each.start <= mutex && mutex < each.end && each.is_shared;
  });
  WaitOnFutex(tid, {.word = mutex, .expected = 2, .is_private = !is_shared},
              {Libc(""), Libc("pthread_mutex_lock"), {caller}});
}

void FakeProcess::Join(pid_t tid, pid_t joined) {
  WaitOnFutex(tid, {HandleOf(joined) + kTidInDescriptor, static_cast<uint32_t>(joined)},
              {Libc(""), Libc(""), {"main"}});
}

void FakeProcess::Read(pid_t tid, int fd) {
  Sleep(tid, {SYS_read, {static_cast<uint64_t>(fd)}}, {Libc("read"), {"main"}});
}

void FakeProcess::Write(pid_t tid, int fd) {
  Sleep(tid, {SYS_write, {static_cast<uint64_t>(fd)}}, {Libc("write"), {"main"}});
}

void FakeProcess::WaitForChild(pid_t tid, pid_t child) {
  Sleep(tid, {SYS_wait4, {static_cast<uint64_t>(child)}}, {Libc("wait4"), {"main"}});
}

// Each has its own mapping, with a gap after it.
Address FakeProcess::Allocate(size_t size) {
  const Address start = next_free_;
  const Address end = start + (size + kPageSize - 1) / kPageSize * kPageSize;
  memory->Map(start, size);
  mappings.push_back({.start = start, .end = end});
  next_free_ = end + kPageSize;
  return start;
}

Address FakeProcess::NewGlobal(const std::string& name, const std::string& module) {
  const Address address = symbols.AddVariable(name, module);
  memory->Map(address, kPageSize);
  return address;
}

Address FakeProcess::MapShared(uint64_t inode) {
  const Address address = Allocate(kPageSize);
  mappings.back().inode = inode;
  mappings.back().is_shared = true;
  return address;
}

Address FakeProcess::NewMutex(pid_t owner, const std::string& name) {
  const Address mutex = name.empty() ? Allocate(sizeof(pthread_mutex_t)) : NewGlobal(name);
  SetMutex(mutex, owner);
  return mutex;
}

void FakeProcess::SetMutex(Address mutex, pid_t owner, int kind) {
  pthread_mutex_t fields{};
  fields.__data.__lock = owner != 0 ? 2 : 0;
  fields.__data.__owner = owner;
  fields.__data.__nusers = owner != 0 ? 1 : 0;
  fields.__data.__kind = kind;
  memory->Write(mutex, fields);
}

}  // namespace waitgraph::test
