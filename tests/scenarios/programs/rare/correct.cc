// Programs that look unsafe, or that a hold can make late. None can hang.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <future>

#include "tests/scenarios/programs/rare/channel.h"
#include "tests/scenarios/programs/rare/timing.h"

namespace {

std::mutex config_mu;
std::mutex pool_mu;

VISIBLE void Build() {
  const std::lock_guard config(config_mu);
  const std::lock_guard pool(pool_mu);
}

VISIBLE void Resize() {
  const std::lock_guard pool(pool_mu);
  const std::lock_guard config(config_mu);
}

SCENARIO(ordered_by_polling) {
  static std::atomic<bool> is_built;
  const auto tune = [] {
    while (!is_built) Pause();
    Resize();
  };
  RunTogether({{"builder", [] { Build(), is_built = true; }}, {"tuner", tune}});
}

SCENARIO(ordered_by_a_pipe) {
  static std::array<int, 2> ends;
  Check(pipe(ends.data()) == 0, "a pipe");
  const auto build = [] {
    Build();
    close(ends[1]);
  };
  const auto tune = [] {
    char nothing = 0;
    Check(read(ends[0], &nothing, 1) == 0, "the end of the pipe");
    Resize();
  };
  RunTogether({{"builder", build}, {"tuner", tune}});
}

SCENARIO(pool_with_calls) {
  Say("began");
  Worker pool("pool", 2);
  for (int i = 0; i < 4; ++i) pool.Post(Build);
  std::packaged_task<void()> task(Build);
  std::future<void> done = task.get_future();
  pool.Post([&task] { task(); });
  done.get();
}

SCENARIO(channel_closed_under_lock) { Channel().Converse(/*closes_under_lock=*/true); }

// Something can always move, so only the deadline ends a hold in time.
SCENARIO(deadline_beside_heartbeat) {
  static std::condition_variable finished;
  static bool is_done;
  std::thread([] {
    for (;;) usleep(1000);
  }).detach();
  std::thread worker([] {
    const std::lock_guard lock(pool_mu);  // @rare_deadline
    is_done = true;
    finished.notify_one();
  });
  std::unique_lock lock(pool_mu);
  Check(finished.wait_for(lock, std::chrono::seconds(3), [] { return is_done; }), "the deadline");
  lock.unlock();
  worker.join();
}

SCENARIO(sleeps_and_asserts) {
  static std::atomic<bool> is_done;
  std::thread worker([] { Build(), is_done = true; });
  Dawdle(15);
  if (!is_done) std::abort();
  worker.join();
}

// It notes its pid, and leaves a daemon behind.
SCENARIO(leaves_a_daemon) {
  if (fork() == 0) {
    setsid();
    std::FILE* pids = std::fopen("pids", "a");
    std::fprintf(pids, "%d\n", getpid());
    std::fclose(pids);
    pause();
  }
  RunTogether({{"builder", Build}, {"other", Build}});
  Dawdle();
}

}  // namespace
