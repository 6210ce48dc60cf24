// Correct programs that treat their process roughly.
#include <fcntl.h>
#include <grp.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <shared_mutex>
#include <string>

#include "tests/scenarios/programs/scenario.h"

namespace {

std::mutex outer_mu;
std::mutex inner_mu;

void TakeBoth() {
  const std::lock_guard outer(outer_mu);
  const std::lock_guard inner(inner_mu);
}

// Enough threads, locks and orders for the ledger to need more chunks.
void Work() {
  std::vector<std::mutex> accounts(300);
  std::shared_mutex index_mu;
  std::vector<std::future<size_t>> sums;
  for (size_t worker = 0; worker < 12; ++worker) {
    sums.push_back(std::async(std::launch::async, [&, worker] {
      size_t sum = 0;
      for (size_t i = worker + 1; i < accounts.size(); ++i) {
        const std::shared_lock index(index_mu);
        const std::lock_guard first(accounts[worker]);
        const std::lock_guard second(accounts[i]);
        sum += std::string(i, 'x').size();
      }
      return sum;
    }));
  }
  size_t total = 0;
  for (std::future<size_t>& sum : sums) total += sum.get();
  Check(total == 537914, "the sum");
}

void Reap(pid_t child) {
  int status = -1;
  Check(waitpid(child, &status, 0) == child && status == 0, "the child's status");
}

void Limit(int resource, rlim_t value) {
  const rlimit limit{value, value};
  Check(setrlimit(resource, &limit) == 0, "setting a limit");
}

struct Locker {
  Locker() noexcept { TakeBoth(); }
  ~Locker() { TakeBoth(); }
};

}  // namespace

SCENARIO(works_with_threads) {
  Work();
  Say("done");
}

SCENARIO(locks_in_constructors_and_destructors) {
  static const Locker at_exit;
  std::atexit(TakeBoth);
  std::thread([] {
    thread_local const Locker at_thread_exit;
    static pthread_key_t key;
    // Each round of key destructors sets the key again.
    pthread_key_create(&key, [](void* value) {
      TakeBoth();
      pthread_setspecific(key, value);
    });
    pthread_setspecific(key, &key);
  }).join();
}

SCENARIO(spawns_under_a_lock) {
  std::array<char*, 2> command{const_cast<char*>("true"), nullptr};
  const std::lock_guard lock(outer_mu);
  for (const char* program : {"/bin/true", "/missing"}) {
    const pid_t child = vfork();  // NOLINT(*vfork)
    if (child == 0) {
      execv(program, command.data());
      _exit(0);
    }
    Reap(child);
  }
  pid_t child = 0;
  Check(posix_spawnp(&child, "true", nullptr, nullptr, command.data(), environ) == 0,
        "posix_spawn");
  Reap(child);
  Check(pclose(popen("true", "r")) == 0, "popen");
  Work();
}

SCENARIO(daemonises) {
  std::array<int, 2> ends{};
  Check(pipe(ends.data()) == 0, "pipe");
  if (const pid_t child = fork(); child != 0) {
    close(ends[1]);
    char done = 0;
    Check(read(ends[0], &done, 1) == 1, "the daemon's work");
    Check(read(ends[0], &done, 1) == 0, "the daemon's exit");
    return Reap(child);
  }
  Check(daemon(0, 0) == 0, "daemon");
  Work();
  Check(write(ends[1], "", 1) == 1, "telling the parent");
}

SCENARIO(closes_every_descriptor) {
  close_range(0, ~0U, 0);
  Work();
  Check(open("/dev/null", O_RDONLY) == 0, "the lowest descriptor is free");
}

SCENARIO(drops_privileges) {
  const std::jthread bystander(TakeBoth);
  constexpr uid_t kNobody = 65534;
  if (geteuid() == 0)
    Check(setgroups(0, nullptr) == 0 && setgid(kNobody) == 0 && setuid(kNobody) == 0,
          "becoming nobody");
  Work();
}

SCENARIO(has_no_descriptor_to_spare) {
  Limit(RLIMIT_NOFILE, 3);
  Work();
}

SCENARIO(may_write_no_file) {
  Limit(RLIMIT_FSIZE, 0);
  Work();
}

// With no address space left, the shim cannot get a page.
SCENARIO(has_no_memory_to_spare) {
  std::vector<std::mutex> accounts(200'000);
  Meeting limited(2);
  const std::jthread other([&] {
    limited.Arrive();
    TakeBoth();
  });
  Limit(RLIMIT_AS, 0);
  limited.Arrive();
  const std::lock_guard outer(outer_mu);
  for (std::mutex& account : accounts) account.lock();
  for (std::mutex& account : accounts) account.unlock();
}

SCENARIO(ten_thousand_threads) {
  constexpr unsigned kCount = 10'000;
  static pthread_barrier_t all;
  pthread_barrier_init(&all, nullptr, kCount);
  pthread_attr_t smallest;
  pthread_attr_init(&smallest);
  pthread_attr_setstacksize(&smallest, static_cast<size_t>(PTHREAD_STACK_MIN));
  std::vector<pthread_t> threads(kCount);
  for (pthread_t& thread : threads) {
    const auto run = [](void*) -> void* {
      TakeBoth();
      pthread_barrier_wait(&all);
      return nullptr;
    };
    Check(pthread_create(&thread, &smallest, run, nullptr) == 0, "starting a thread");
  }
  for (const pthread_t thread : threads) pthread_join(thread, nullptr);
}

// It does all that makes the shim talk to the monitor, for about a tenth of a second.
SCENARIO(keeps_the_monitor_busy) {
  Say("started");
  for (int round = 0; round < 8; ++round) {
    Work();
    const pid_t child = fork();
    if (child == 0) _exit(0);
    Reap(child);
    Check(pthread_join(pthread_self(), nullptr) == EDEADLK, "a self-join");
  }
  Say("done");
}
