// Waits that only the kernel and glibc's own state show, within a process and between several.
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <netinet/in.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <new>
#include <string>

#include "tests/scenarios/programs/scenario.h"

namespace {

using Ends = std::array<int, 2>;

std::mutex modules_mu;
Meeting both(2);

template <typename T, typename... Args>
T& Shared(Args... args) {
  return *new (mmap(nullptr, sizeof(T), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0))
      T(args...);
}

pid_t Spawn(const std::function<void()>& run) {
  const pid_t child = fork();
  if (child != 0) return child;
  run();
  _exit(0);
}

Ends NewPipe() {
  Ends ends{};
  Check(pipe(ends.data()) == 0, "pipe");
  return ends;
}

VISIBLE ssize_t Receive(int fd) {
  char byte = 0;
  return read(fd, &byte, 1);  // @receive
}

VISIBLE void Flood(int fd) {
  const std::string text(size_t{4} << 20, 'x');
  Check(write(fd, text.data(), text.size()) == std::ssize(text), "a whole write");  // @flood
}

void BothUse(Ends ends, void (*use)(int)) {
  Spawn([=] {
    close(ends[0]);
    use(ends[1]);
  });
  close(ends[1]);
  use(ends[0]);
}

Ends NewSocketPair() {
  Ends ends{};
  Check(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0, "socketpair");
  return ends;
}

void LockFile(const char* path, int command) {
  const int fd = open(path, O_RDWR | O_CREAT, 0600);
  struct flock whole {
    .l_type = F_WRLCK, .l_whence = SEEK_SET
  };
  Check((command == 0 ? flock(fd, LOCK_EX) : fcntl(fd, command, &whole)) == 0, "file lock");
}

void InvertAcrossProcesses(const std::function<void()>& first,
                           const std::function<void()>& second) {
  auto& locked = Shared<Meeting>(2);
  const auto take = [&](const auto& outer, const auto& inner) {
    outer();
    locked.Arrive();
    inner();
  };
  Spawn([&] { take(second, first); });
  take(first, second);
}

pthread_mutex_t* NewSharedMutex() {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  auto* mutex = &Shared<pthread_mutex_t>();
  pthread_mutex_init(mutex, &attributes);
  return mutex;
}

void InvertWithMutex(const std::function<void()>& hold_and_meet,
                     const std::function<void()>& wait) {
  std::thread(hold_and_meet).detach();
  const std::lock_guard lock(modules_mu);
  both.Arrive();
  wait();
}

int MeetAndLock() {
  both.Arrive();
  const std::lock_guard lock(modules_mu);
  return 0;
}

}  // namespace

SCENARIO(full_pipe_and_waitpid) {
  const Ends ends = NewPipe();
  const pid_t child = Spawn([&] {
    close(ends[0]);
    Flood(ends[1]);
  });
  close(ends[1]);
  waitpid(child, nullptr, 0);  // @waitpid
}

SCENARIO(write_end_left_open) {
  const Ends ends = NewPipe();
  Spawn([&] {
    close(ends[1]);
    Receive(ends[0]);
  });
  wait(nullptr);
}

SCENARIO(both_read_a_unix_socket) {
  BothUse(NewSocketPair(), [](int fd) { Receive(fd); });
}
SCENARIO(both_write_a_unix_socket) { BothUse(NewSocketPair(), Flood); }

SCENARIO(both_read_a_tcp_socket) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof(address);
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  const int client = socket(AF_INET, SOCK_STREAM, 0);
  Check(bind(listener, generic, size) == 0 && listen(listener, 1) == 0 &&
            getsockname(listener, generic, &size) == 0 && connect(client, generic, size) == 0,
        "connect");
  BothUse({client, accept(listener, nullptr, nullptr)}, [](int fd) { Receive(fd); });
}

SCENARIO(both_read_with_a_timeout) {
  BothUse(NewSocketPair(), [](int fd) {
    const timeval timeout{.tv_sec = 1};
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
    Check(Receive(fd) == 0 || errno == EAGAIN, "timed out");
  });
}

SCENARIO(idles_on_a_pipe_to_itself) {
  static const Ends ends = NewPipe();
  std::signal(SIGALRM, [](int) { Check(write(ends[1], "x", 1) == 1, "write"); });
  alarm(3);
  Receive(ends[0]);
}

SCENARIO(flock_inversion) {
  InvertAcrossProcesses([] { LockFile("index", 0); }, [] { LockFile("store", 0); });
}

SCENARIO(ofd_and_posix_inversion) {
  InvertAcrossProcesses([] { LockFile("index", F_OFD_SETLKW); },
                        [] { LockFile("store", F_SETLKW); });
}

SCENARIO(file_lock_inherited_through_fork) {
  LockFile("index", 0);
  Spawn([] { LockFile("index", 0); });
  wait(nullptr);
}

SCENARIO(shared_mutex_inversion) {
  pthread_mutex_t* first = NewSharedMutex();
  pthread_mutex_t* second = NewSharedMutex();
  InvertAcrossProcesses([=] { pthread_mutex_lock(first); },  // @shared_mutex
                        [=] { pthread_mutex_lock(second); });
}

SCENARIO(shared_mutex_owner_died) {
  pthread_mutex_t* mutex = NewSharedMutex();
  waitpid(Spawn([=] { pthread_mutex_lock(mutex); }), nullptr, 0);
  pthread_mutex_lock(mutex);
}

SCENARIO(loader_lock) {
  InvertWithMutex(
      [] { dl_iterate_phdr([](dl_phdr_info*, size_t, void*) { return MeetAndLock(); }, nullptr); },
      [] { dlopen("libresolv.so.2", RTLD_NOW); });
}

SCENARIO(stdio_lock) {
  InvertWithMutex(
      [] {
        flockfile(stdout);
        MeetAndLock();
      },
      [] { puts("never"); });
}

// Its bytes are those of a mutex that the main thread holds.
SCENARIO(look_alike_futex) {
  static std::array<int, 10> fake = {2, 0, getpid(), 1};
  std::thread([] { syscall(SYS_futex, fake.data(), 0x80, 2, nullptr); }).join();
}

SCENARIO(main_thread_exits) {
  std::thread([] {
    const std::lock_guard outer(modules_mu);
    const std::lock_guard inner(modules_mu);  // @after_main
  }).detach();
  pthread_exit(nullptr);
}

// Each of these calls would fail or return early if its thread were stopped.
SCENARIO(fragile_calls) {
  const Ends ends = NewPipe();
  const Ends wake = NewPipe();
  const int epoll = epoll_create1(0);
  epoll_event event{.events = EPOLLIN};
  epoll_ctl(epoll, EPOLL_CTL_ADD, wake[0], &event);
  const std::jthread poller(
      [&] { Check(epoll_wait(epoll, &event, 1, -1) == 1, "epoll_wait"); });  // @epoll
  const std::jthread writer([&] {
    Flood(ends[1]);
    close(ends[1]);
  });
  AwaitTest();
  close(wake[1]);
  for (std::array<char, 65'536> buffer; read(ends[0], buffer.data(), buffer.size()) > 0;) continue;
}

// A parent sleeps uninterruptibly until its vfork child exits.
SCENARIO(uninterruptible) {
  static std::array<char, 65'536> stack;
  const auto child = [](void*) {
    char byte = 0;
    return static_cast<int>(syscall(SYS_read, STDIN_FILENO, &byte, 1));
  };
  clone(child, stack.data() + stack.size(), CLONE_VFORK | SIGCHLD, nullptr);
}
