// Joins, threads that leave locks behind, and waits that nothing will end.
#include <pthread.h>
#include <semaphore.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <future>
#include <latch>
#include <memory>

#include "tests/scenarios/programs/scenario.h"

std::mutex config_mu;

namespace {

Meeting both(2);

VISIBLE void LoadConfig() {
  config_mu.lock();  // @load_config
}

VISIBLE void ReadConfig() {
  const std::lock_guard lock(config_mu);  // @read_config
}

class Service {
 public:
  VISIBLE ~Service() { Say("destroying"); }
  Worker& worker() { return worker_; }

 private:
  Worker worker_{"uploader"};
};

}  // namespace

SCENARIO(join_under_lock) {
  const std::lock_guard lock(config_mu);
  std::thread(ReadConfig).join();  // @join_under_lock
}

SCENARIO(mutual_join) {
  const pthread_t main_thread = pthread_self();
  std::thread([main_thread] {
    AwaitMainAsleep();
    pthread_join(main_thread, nullptr);
  }).join();
}

SCENARIO(last_owner_joins_itself) {
  auto service = std::make_shared<Service>();
  service->worker().Post([service] { both.Arrive(); });
  service.reset();
  both.Arrive();
  for (;;) Pause();
}

SCENARIO(self_join_ignored) {
  pthread_join(pthread_self(), nullptr);  // @self_join
}

SCENARIO(owner_exited) {
  RunTogether({{"loader", LoadConfig}});
  for (int i = 0; i < 100; ++i) std::thread([] {}).join();
  ReadConfig();
}

SCENARIO(detached_owner_exits_later) {
  std::thread([] {
    LoadConfig();
    both.Arrive();
    AwaitMainAsleep();
    pthread_exit(nullptr);
  }).detach();
  both.Arrive();
  ReadConfig();
}

SCENARIO(owner_lost_in_fork) {
  static Meeting forked(2);
  std::thread rotator([] {
    NameThread("rotator");
    LoadConfig();
    both.Arrive();
    forked.Arrive();
    config_mu.unlock();
  });
  both.Arrive();
  const pid_t child = fork();
  if (child == 0) ReadConfig();
  forked.Arrive();
  rotator.join();
  waitpid(child, nullptr, 0);
  Say("the parent went on");
}

SCENARIO(forked_child_relocks) {
  LoadConfig();
  if (fork() == 0) ReadConfig();
  wait(nullptr);
}

SCENARIO(waits_with_no_owner) {
  static sem_t jobs_sem;
  static pthread_barrier_t start_barrier;
  static std::latch go_latch(1);
  static std::atomic<int> flag_atomic;
  static std::promise<void> never;
  sem_init(&jobs_sem, 0, 0);
  pthread_barrier_init(&start_barrier, nullptr, 2);
  RunTogether({{"on-semaphore", [] { sem_wait(&jobs_sem); }},
               {"on-barrier", [] { pthread_barrier_wait(&start_barrier); }},
               {"on-latch", [] { go_latch.wait(); }},
               {"on-atomic", [] { flag_atomic.wait(0); }},
               {"on-future", [] { never.get_future().wait(); }}});
}

SCENARIO(busy_forever) {
  Say("ready");
  for (std::atomic<bool> done = false; !done;) continue;  // @busy_loop
}

// Stands until the test lets one side give up.
SCENARIO(cycle_of_timed_retries) {
  static std::timed_mutex other_mu;
  static std::atomic<bool> gives_up;
  const std::jthread listener([] {
    AwaitTest();
    gives_up = true;
  });
  const std::jthread patient([] {
    const std::lock_guard other(other_mu);
    both.Arrive();
    ReadConfig();
  });
  const std::lock_guard config(config_mu);
  both.Arrive();
  while (!gives_up) Check(!other_mu.try_lock_for(std::chrono::milliseconds(100)), "still held");
}

SCENARIO(healthy_with_a_queue) {
  const Worker idle("idle", 3);
  std::unique_lock lock(config_mu);  // @healthy_holder
  std::atomic<pid_t> waiter = 0;
  std::atomic<bool> is_done = false;
  const std::jthread reader([&] {
    NameThread("reader");
    waiter = gettid();
    ReadConfig();
  });
  const std::jthread listener([&] {
    AwaitTest();
    is_done = true;
  });
  AwaitAsleep(waiter);
  Say("ready");
  while (!is_done) Pause();
  lock.unlock();
}
