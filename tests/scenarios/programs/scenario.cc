#include "tests/scenarios/programs/scenario.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "interpose/abi/protocol.h"

namespace {

std::map<std::string, void (*)()>& Scenarios() {
  static std::map<std::string, void (*)()> scenarios;
  return scenarios;
}

// Empty if the thread is gone.
std::string SystemCallOf(pid_t tid) {
  const int fd = open(("/proc/self/task/" + std::to_string(tid) + "/syscall").c_str(), O_RDONLY);
  std::array<char, 32> text{};
  const ssize_t size = read(fd, text.data(), text.size() - 1);
  close(fd);
  return size > 0 ? text.data() : "";
}

bool IsIn(pid_t tid, long call) {
  return SystemCallOf(tid).starts_with(std::to_string(call) + " ");
}

std::vector<pid_t> OtherThreads() {
  std::vector<pid_t> tids;
  DIR* threads = opendir("/proc/self/task");
  while (const dirent* entry = readdir(threads)) {
    const pid_t tid = std::atoi(entry->d_name);
    if (tid != 0 && tid != gettid()) tids.push_back(tid);
  }
  closedir(threads);
  return tids;
}

// Returns the connection on which the answer comes, or -1 if there is no monitor to ask.
int AskForALook() {
  namespace protocol = waitgraph::protocol;
  const char* variable = std::getenv(protocol::kMonitorVariable);
  if (variable == nullptr) return -1;
  const std::string_view advertisement = variable;
  sockaddr_un address{.sun_family = AF_UNIX};
  const size_t size = offsetof(sockaddr_un, sun_path) + 1 +
                      advertisement.copy(address.sun_path + 1, protocol::kSocketNameSize);
  protocol::Message message{.request = protocol::Request::kAwaitLook};
  advertisement.copy(message.secret, protocol::kSecretSize, protocol::kSocketNameSize + 1);
  const int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
  if (connect(connection, reinterpret_cast<sockaddr*>(&address), static_cast<socklen_t>(size)) ==
          0 &&
      send(connection, &message, sizeof(message), MSG_NOSIGNAL) > 0) {
    return connection;
  }
  close(connection);
  return -1;
}

}  // namespace

bool RegisterScenario(const char* name, void (*run)()) {
  return Scenarios().emplace(name, run).second;
}

void NameThread(const char* name) {
  if (name != nullptr) pthread_setname_np(pthread_self(), name);
}

void Say(const char* line) { dprintf(STDOUT_FILENO, "%s\n", line); }

void Pause() { usleep(1000); }

void Linger() {
  // A thread that is still on its way to a wait is not yet part of what stands.
  for (const pid_t tid : OtherThreads()) {
    while (SystemCallOf(tid).starts_with("running")) Pause();
  }
  pollfd answer{AskForALook(), POLLIN, 0};
  if (answer.fd < 0) return;
  // With a timeout, the monitor takes this for a thread that will go on, as it would a sleep.
  const timespec patience{.tv_sec = 50};
  int ready = 0;
  do {
    ready = ppoll(&answer, 1, &patience, nullptr);
  } while (ready < 0 && errno == EINTR);
  Check(ready == 1, "the monitor's look");
  close(answer.fd);
}

void Outlast(std::chrono::milliseconds limit) { std::this_thread::sleep_for(2 * limit); }

void AwaitTest() {
  char byte = 0;
  Check(read(STDIN_FILENO, &byte, 1) >= 0, "reading stdin");
}

void Check(bool condition, const char* what) {
  if (condition) return;
  dprintf(STDERR_FILENO, "check failed: %s\n", what);
  _exit(EXIT_FAILURE);
}

void AwaitAsleep(const std::atomic<pid_t>& tid) {
  while (!IsIn(tid, SYS_futex)) Pause();
}

void AwaitIdle(const std::atomic<pid_t>& tid) {
  while (!IsIn(tid, SYS_futex) && !IsIn(tid, SYS_epoll_wait)) Pause();
}

void AwaitPolling(pid_t tid) {
#ifdef SYS_poll
  while (!IsIn(tid, SYS_ppoll) && !IsIn(tid, SYS_poll)) Pause();
#else
  while (!IsIn(tid, SYS_ppoll)) Pause();
#endif
}

void AwaitOthersAsleep() {
  for (const pid_t tid : OtherThreads()) AwaitAsleep(std::atomic<pid_t>(tid));
}

void AwaitMainAsleep() { AwaitAsleep(std::atomic<pid_t>(getpid())); }

void AwaitGone(pid_t tid) {
  while (!SystemCallOf(tid).empty()) Pause();
}

void Meeting::Arrive() {
  --missing_;
  while (missing_ > 0) Pause();
}

void RunTogether(const std::vector<Job>& jobs) {
  std::vector<std::thread> threads;
  threads.reserve(jobs.size());
  for (const Job& job : jobs) {
    threads.emplace_back([&job] {
      NameThread(job.name);
      job.run();
    });
  }
  for (std::thread& thread : threads) thread.join();
}

void Invert(const std::function<void()>& first, const std::function<void()>& second) {
  Meeting both(2);
  const auto take = [&](const auto& outer, const auto& inner) {
    outer();
    both.Arrive();
    inner();
  };
  RunTogether({{"left", [&] { take(first, second); }}, {"right", [&] { take(second, first); }}});
}

Worker::Worker(const char* name, int threads) {
  for (int i = 0; i < threads; ++i) {
    std::atomic<pid_t> tid = 0;
    threads_.emplace_back([this, name, &tid] {
      NameThread(name);
      tid = gettid();
      Loop();
    });
    AwaitAsleep(tid);
  }
}

Worker::~Worker() {
  {
    const std::lock_guard lock(mu_);
    stopping_ = true;
  }
  ready_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void Worker::Post(std::function<void()> task) {
  {
    const std::lock_guard lock(mu_);
    tasks_.push_back(std::move(task));
  }
  ready_.notify_one();
}

void Worker::Call(const std::function<void()>& task) {
  auto has_posted = std::make_shared<std::atomic<pid_t>>(0);
  auto packaged = std::make_shared<std::packaged_task<void()>>([task, has_posted] {
    AwaitAsleep(*has_posted);
    task();
  });
  std::future<void> done = packaged->get_future();
  Post([packaged] { (*packaged)(); });
  *has_posted = gettid();
  done.get();
}

void Worker::Loop() {
  for (;;) {
    std::unique_lock lock(mu_);
    ready_.wait(lock, [this] { return stopping_ || !tasks_.empty(); });
    if (tasks_.empty()) return;
    const std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
  }
}

int main(int argc, char** argv) {
  // The tests attach from a sibling process, which Yama would forbid.
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  setenv("LC_ALL", "C.UTF-8", 0);  // Qt would complain of any other.
  Check(argc >= 2 && Scenarios().contains(argv[1]), "the argument names a scenario");
  Scenarios().at(argv[1])();
}
