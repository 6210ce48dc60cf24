// Waits that a signal, or a process that cannot be seen, is meant to end.
#include <fcntl.h>
#include <pthread.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstring>
#include <fstream>
#include <latch>
#include <mutex>
#include <string>
#include <thread>

#include "tests/scenarios/programs/scenario.h"

namespace {

using Ends = std::array<int, 2>;

pid_t Spawn(const std::function<void()>& run) {
  const pid_t child = fork();
  if (child != 0) return child;
  run();
  _exit(0);
}

void ReadByte(int fd) {
  char byte = 0;
  Check(read(fd, &byte, 1) >= 0, "read");
}

void ReadOwnPipe() {
  Ends ends{};
  Check(pipe(ends.data()) == 0, "pipe");
  ReadByte(ends[0]);
}

void KillWhenTold(pid_t child) {
  AwaitTest();
  kill(child, SIGTERM);
  int status = 0;
  waitpid(child, &status, 0);
  Check(WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM, "our own signal");
}

void Interrupts(int signal) {
  struct sigaction action {};
  action.sa_handler = [](int) {};
  sigaction(signal, &action, nullptr);
}

pthread_mutex_t* MapMutex() {
  const int fd = open("mutex", O_RDWR | O_CREAT, 0600);
  Check(ftruncate(fd, sizeof(pthread_mutex_t)) == 0, "ftruncate");
  return static_cast<pthread_mutex_t*>(
      mmap(nullptr, sizeof(pthread_mutex_t), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0));
}

VISIBLE void TakeNewSharedMutex(pthread_mutex_t* mutex) {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_mutex_init(mutex, &attributes);
  pthread_mutex_lock(mutex);
}

// Returns once both threads are asleep in it.
void StartLockCycle() {
  static std::array<std::mutex, 2> locks;
  static std::array<std::atomic<pid_t>, 2> holders;
  for (const size_t own : {0U, 1U}) {
    std::thread([own] {
      locks[own].lock();
      holders[own] = gettid();
      while (holders[1 - own] == 0) std::this_thread::yield();
      locks[1 - own].lock();
    }).detach();
  }
  for (const std::atomic<pid_t>& tid : holders) {
    for (long call = -1; call != SYS_futex; usleep(1000))
      std::ifstream("/proc/self/task/" + std::to_string(tid) + "/syscall") >> call;
  }
}

}  // namespace

SCENARIO(exit_with_a_young_cycle) { StartLockCycle(); }

SCENARIO(watchdog_ends_a_cycle) {
  const pid_t child = Spawn([] {
    StartLockCycle();
    alarm(1);
    pause();
  });
  waitpid(child, nullptr, 0);
}

SCENARIO(exits_with_a_stream_cycle) {
  static std::mutex log_mu;
  static std::latch both(2);
  std::thread([] {
    const std::lock_guard lock(log_mu);
    both.arrive_and_wait();
    flockfile(stdout);
  }).detach();
  std::thread([] {
    flockfile(stdout);
    both.arrive_and_wait();
    const std::lock_guard lock(log_mu);
  }).detach();
  AwaitTest();
  _exit(0);
}

SCENARIO(alarm_ends_a_child) {
  const pid_t child = Spawn([] {
    alarm(1);
    ReadOwnPipe();
  });
  int status = 0;
  waitpid(child, &status, 0);
  Check(WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM, "the alarm");
}

SCENARIO(ualarm_is_set) {
  static constexpr useconds_t kLongest = 999'999;
  std::signal(SIGALRM, SIG_IGN);
  ualarm(kLongest, kLongest);
  ReadOwnPipe();
}

SCENARIO(setitimer_is_set) {
  const itimerval timer{.it_value = {.tv_sec = 1000}};
  setitimer(ITIMER_REAL, &timer, nullptr);
  ReadOwnPipe();
}

SCENARIO(lingers) { Linger(); }

SCENARIO(child_idles_on_a_pipe) { KillWhenTold(Spawn(ReadOwnPipe)); }

SCENARIO(child_idles_on_a_socket) {
  KillWhenTold(Spawn([] {
    Ends ends{};
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data());
    ReadByte(ends[0]);
  }));
}

SCENARIO(child_idles_until_its_parent_exits) {
  Spawn([] {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    ReadOwnPipe();
  });
  AwaitTest();
}

SCENARIO(child_idles_until_a_sibling_kills_it) {
  const pid_t idler = Spawn(ReadOwnPipe);
  Spawn([=] {
    AwaitTest();
    kill(idler, SIGTERM);
  });
  waitpid(idler, nullptr, 0);
  wait(nullptr);
}

SCENARIO(child_idles_with_a_worker) {
  KillWhenTold(Spawn([] {
    Ends ends{};
    Check(pipe(ends.data()) == 0, "pipe");
    Spawn([&] {
      close(ends[1]);
      ReadByte(ends[0]);
    });
    wait(nullptr);
  }));
}

SCENARIO(child_is_awaited_once_told) {
  Spawn(ReadOwnPipe);
  AwaitTest();
  wait(nullptr);
}

SCENARIO(exits_amid_contention) {
  static std::array<std::recursive_mutex, 3> locks;
  static std::atomic<int> rounds;
  const auto contend = [](size_t first) {
    for (;; ++rounds) {
      const std::lock_guard outer(locks[first]);
      const std::lock_guard inner(locks[first + 1]);
      const std::lock_guard again(locks[first]);
      std::this_thread::yield();
    }
  };
  for (int i = 0; i < 30; ++i) {
    const pid_t child = Spawn([&] {
      for (size_t thread = 0; thread < 6; ++thread) std::thread(contend, thread % 2).detach();
      while (rounds < 20) usleep(200);
    });
    waitpid(child, nullptr, 0);
  }
}

SCENARIO(supervisor_until_sigterm) {
  static Ends commands;
  const pid_t supervisor = getpid();
  Spawn([=] {
    AwaitTest();
    kill(supervisor, SIGTERM);
  });
  Check(pipe(commands.data()) == 0, "pipe");
  std::signal(SIGTERM, [](int) { close(commands[1]); });
  const pid_t worker = Spawn([] {
    std::signal(SIGTERM, SIG_DFL);
    close(commands[1]);
    for (char command = 0; read(commands[0], &command, 1) > 0;) continue;
  });
  Check(waitpid(worker, nullptr, 0) == worker, "waitpid");
}

SCENARIO(timer_interrupts_flock) {
  flock(open("index", O_RDWR | O_CREAT, 0600), LOCK_EX);
  Interrupts(SIGRTMIN);
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = SIGRTMIN;
  timer_t timer{};
  timer_create(CLOCK_MONOTONIC, &event, &timer);
  const itimerspec every_second{{1, 0}, {1, 0}};
  timer_settime(timer, 0, &every_second, nullptr);
  Check(flock(open("index", O_RDWR), LOCK_EX) != 0 && errno == EINTR, "an interrupted flock");
}

SCENARIO(descriptor_in_flight) {
  Ends channel{};
  Ends reply{};
  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{.msg_iov = &data,
                 .msg_iovlen = 1,
                 .msg_control = control.data(),
                 .msg_controllen = control.size()};
  cmsghdr* rights = CMSG_FIRSTHDR(&message);
  socketpair(AF_UNIX, SOCK_STREAM, 0, channel.data());
  Spawn([&] {
    AwaitTest();
    Check(recvmsg(channel[1], &message, 0) > 0, "recvmsg");
    std::memcpy(&reply[1], CMSG_DATA(rights), sizeof(int));
    Check(write(reply[1], "x", 1) == 1, "write");
  });
  Check(pipe(reply.data()) == 0, "pipe");
  *rights = {.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  std::memcpy(CMSG_DATA(rights), &reply[1], sizeof(int));
  sendmsg(channel[0], &message, 0);
  Say("sent");
  Check(read(reply[0], &byte, 1) == 1, "read");
}

SCENARIO(holds_shared_mutex) {
  pthread_mutex_t* mutex = MapMutex();
  TakeNewSharedMutex(mutex);
  Say("holding");
  AwaitTest();
  pthread_mutex_unlock(mutex);
}

SCENARIO(needs_shared_mutex) { pthread_mutex_lock(MapMutex()); }

SCENARIO(shared_mutex_handed_to_a_child) {
  pthread_mutex_t* mutex = MapMutex();
  TakeNewSharedMutex(mutex);
  Spawn([=] {
    AwaitTest();
    pthread_mutex_unlock(mutex);
  });
  pthread_mutex_lock(mutex);
}

SCENARIO(shared_mutex_holder_killed) {
  const pid_t holder = Spawn([] {
    TakeNewSharedMutex(MapMutex());
    raise(SIGKILL);
  });
  waitpid(holder, nullptr, 0);
  pthread_mutex_lock(MapMutex());
}
