// Opposite orders, and joins under a lock, with and without a wait that keeps their sides apart.
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#include <cerrno>
#include <future>
#include <latch>
#include <semaphore>

#include "tests/scenarios/programs/scenario.h"

namespace {

using Action = std::function<void()>;

std::mutex config_mu;
std::mutex pool_mu;

VISIBLE void Build() { const std::lock_guard config(config_mu), pool(pool_mu); }
VISIBLE void Resize() { const std::lock_guard pool(pool_mu), config(config_mu); }

// Runs the steps of several threads in one order, by means that no wrapper sees.
std::atomic<int> step;
void At(int number, const Action& action) {
  while (step < number) Pause();
  action();
  ++step;
}

// `give` runs once `wait` sleeps.
void WhileAsleep(const Action& wait, const Action& give) {
  std::atomic<pid_t> tid = 0;
  const std::jthread waiter([&] {
    tid = gettid();
    wait();
  });
  const std::jthread giver([&] {
    AwaitAsleep(tid);
    give();
  });
}

void BuildThenResize(const Action& wait, const Action& give) {
  WhileAsleep(
      [&] {
        wait();
        Resize();
      },
      [&] {
        Build();
        give();
      });
}

struct Semaphore {
  explicit Semaphore(unsigned value = 0) { sem_init(&raw, 0, value); }
  void Post() { sem_post(&raw); }
  void Wait() { sem_wait(&raw); }
  sem_t raw{};
};

struct Event {
  void Set() {
    const std::lock_guard lock(mu);
    is_set = true;
    changed.notify_all();
  }
  void Wait() {
    std::unique_lock lock(mu);
    changed.wait(lock, [&] { return is_set; });
  }
  std::mutex mu;
  std::condition_variable changed;
  bool is_set = false;
};

void TakeTurns(int rounds, const Action& first, const Action& second) {
  Semaphore ping;
  Semaphore pong;
  const std::jthread other([&] {
    for (int i = 0; i < rounds; ++i) {
      ping.Wait();
      second();
      pong.Post();
    }
  });
  for (int i = 0; i < rounds; ++i) {
    first();
    ping.Post();
    pong.Wait();
  }
}

void ServeRequests(int count) {
  for (int i = 0; i < count; ++i) std::thread(Build).join();
}

}  // namespace

SCENARIO(after_future) {
  std::promise<void> built;
  BuildThenResize([&] { built.get_future().wait(); }, [&] { built.set_value(); });
}

SCENARIO(after_latch) {
  std::latch built(1);
  BuildThenResize([&] { built.wait(); }, [&] { built.count_down(); });
}

SCENARIO(after_std_semaphore) {
  std::binary_semaphore built(0);
  BuildThenResize([&] { built.acquire(); }, [&] { built.release(); });
}

SCENARIO(after_condition) {
  Event built;
  BuildThenResize([&] { built.Wait(); }, [&] { built.Set(); });
}

SCENARIO(after_two_posts_and_a_relay) {
  Semaphore built;
  Semaphore relayed;
  RunTogether({{"builder",
                [&] {
                  At(0, [&] {
                    Build();
                    built.Post();
                  });
                }},
               {"other", [&] { At(1, [&] { built.Post(); }); }},
               {"relay",
                [&] {
                  At(2, [&] {
                    built.Wait();
                    built.Wait();
                    relayed.Post();
                  });
                }},
               {"tuner", [&] {
                  relayed.Wait();
                  Resize();
                }}});
}

SCENARIO(phases_of_a_barrier) {
  pthread_barrier_t phase;
  pthread_barrier_init(&phase, nullptr, 3);
  const auto run = [&](bool builds) {
    for (int i = 0; i < 1000; ++i) {
      if (builds) Build();
      pthread_barrier_wait(&phase);
      if (!builds) Resize();
      pthread_barrier_wait(&phase);
    }
  };
  RunTogether(
      {{"one", [&] { run(true); }}, {"two", [&] { run(false); }}, {"three", [&] { run(false); }}});
}

SCENARIO(after_once) {
  std::once_flag flag;
  RunTogether({{"builder", [&] { At(0, [&] { std::call_once(flag, Build); }); }},
               {"tuner", [&] {
                  At(1, [&] {
                    std::call_once(flag, Build);
                    Resize();
                  });
                }}});
}

SCENARIO(after_static) {
  std::atomic<pid_t> tid = 0;
  const auto use = [&] {
    [[maybe_unused]] static const bool is_built = [&] {
      ++step;
      AwaitAsleep(tid);
      Build();
      return true;
    }();
  };
  RunTogether({{"builder", use}, {"tuner", [&] {
                                    At(1, [&] {
                                      tid = gettid();
                                      use();
                                      Resize();
                                    });
                                  }}});
}

SCENARIO(tasks_for_a_busy_worker) {
  std::mutex tasks[100];
  Worker worker("worker");
  worker.Post([] {
    ++step;
    At(2, [] {});
  });
  At(1, [&] {
    for (std::mutex& task : tasks) {
      { const std::lock_guard config(config_mu), own(task); }
      worker.Post([&] { const std::lock_guard own(task), config(config_mu); });
    }
  });
}

SCENARIO(join_after_semaphore) {
  Semaphore built;
  std::thread builder([&] {
    Build();
    built.Post();
  });
  built.Wait();
  const std::lock_guard config(config_mu);
  builder.join();
}

SCENARIO(many_joins_after_one_semaphore) {
  Semaphore built;
  for (int round = 0; round < 50; ++round) {
    std::thread builder([&] {
      Build();
      // A signal straight after the lock would pass for the announcement of its end.
      pool_mu.lock();
      pool_mu.unlock();
      built.Post();
    });
    built.Wait();
    const std::lock_guard config(config_mu);
    builder.join();
  }
}

SCENARIO(after_dead_owner) {
  pthread_mutexattr_t robust;
  pthread_mutexattr_init(&robust);
  pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
  static pthread_mutex_t journal;
  pthread_mutex_init(&journal, &robust);
  std::thread writer([] {
    At(0, [] {
      Build();
      pthread_mutex_lock(&journal);
    });
  });
  At(1, [] { Check(pthread_mutex_lock(&journal) == EOWNERDEAD, "the owner died"); });
  Resize();
  writer.join();
  pthread_mutex_consistent(&journal);
  pthread_mutex_unlock(&journal);
}

SCENARIO(after_many_signals_and_threads) {
  Resize();
  TakeTurns(
      5'000, [] {}, Build);
  ServeRequests(6'000);
  Event served;
  WhileAsleep(
      [&] {
        served.Wait();
        Resize();
      },
      [&] {
        Build();
        served.Set();
      });
}

// --- These can hang ---

SCENARIO(repeated_after_the_signal) {
  Semaphore built;
  RunTogether({{"builder",
                [&] {
                  Build();
                  built.Post();
                  At(1, Build);
                }},
               {"tuner", [&] {
                  built.Wait();
                  At(0, Resize);
                }}});
}

SCENARIO(repeated_after_many_signals) {
  Semaphore built;
  Semaphore unheard;
  RunTogether({{"builder",
                [&] {
                  for (int i = 0; i < 10'000; ++i) {
                    Build();
                    unheard.Post();
                  }
                  built.Post();
                  At(1, Build);
                }},
               {"tuner", [&] {
                  built.Wait();
                  At(0, Resize);
                }}});
}

SCENARIO(post_that_another_gives_too) {
  Semaphore go;
  RunTogether({{"builder",
                [&] {
                  Build();
                  go.Post();
                }},
               {"tuner",
                [&] {
                  go.Wait();
                  At(0, Resize);
                }},
               {"rival", [&] { At(1, [&] { go.Post(); }); }}});
}

SCENARIO(post_that_the_waiter_gives_too) {
  Semaphore go;
  RunTogether({{"builder",
                [&] {
                  At(0, [&] {
                    Build();
                    go.Post();
                  });
                }},
               {"tuner", [&] {
                  At(1, [&] {
                    go.Post();
                    go.Wait();
                    Resize();
                  });
                }}});
}

SCENARIO(broadcast_that_another_gives_too) {
  Event go;
  const std::jthread rival([&] { At(1, [&] { go.Set(); }); });
  WhileAsleep(
      [&] {
        go.Wait();
        At(0, Resize);
      },
      [&] {
        Build();
        go.Set();
      });
}

SCENARIO(semaphore_as_a_lock) {
  Semaphore lock(1);
  RunTogether({{"builder",
                [&] {
                  At(0, [&] {
                    Build();
                    lock.Wait();
                    lock.Post();
                  });
                }},
               {"tuner", [&] {
                  At(1, [&] {
                    for (int i = 0; i < 2; ++i) {
                      lock.Wait();
                      lock.Post();
                    }
                    Resize();
                  });
                }}});
}

SCENARIO(std_semaphore_as_a_lock) {
  std::binary_semaphore lock(1);
  std::atomic<pid_t> tid = 0;
  RunTogether({{"builder",
                [&] {
                  Build();
                  lock.acquire();
                  ++step;
                  AwaitAsleep(tid);
                  lock.release();
                }},
               {"tuner", [&] {
                  At(1, [&] {
                    tid = gettid();
                    lock.acquire();
                    lock.release();
                    Resize();
                  });
                }}});
}

SCENARIO(woken_in_vain_then_timed_out) {
  Event never;
  BuildThenResize(
      [&] {
        std::unique_lock lock(never.mu);
        while (step == 0) never.changed.wait(lock);
        never.changed.wait_for(lock, std::chrono::milliseconds(1));
      },
      [&] {
        const std::lock_guard lock(never.mu);
        ++step;
        never.changed.notify_all();
      });
}

SCENARIO(periodic_job_that_was_woken_once) {
  Event kick;
  BuildThenResize(
      [&] {
        kick.Wait();
        Resize();
        std::unique_lock lock(kick.mu);
        kick.changed.wait_for(lock, std::chrono::milliseconds(1));
      },
      [&] { kick.Set(); });
}

SCENARIO(between_the_change_and_its_signal) {
  Event go;
  WhileAsleep(
      [&] {
        go.Wait();
        At(1, Resize);
      },
      [&] {
        {
          const std::lock_guard lock(go.mu);
          go.is_set = true;
        }
        At(0, Build);
        go.changed.notify_all();
      });
}

SCENARIO(before_once) {
  std::once_flag flag;
  const auto initialise = [] {
    std::mutex own;
    const std::lock_guard config(config_mu), inner(own);
  };
  RunTogether({{"builder",
                [&] {
                  At(0, [&] {
                    Build();
                    std::call_once(flag, initialise);
                  });
                }},
               {"tuner", [&] {
                  At(1, [&] {
                    std::call_once(flag, initialise);
                    Resize();
                  });
                }}});
}

SCENARIO(waits_with_one_lock_held) {
  Semaphore built;
  RunTogether({{"builder",
                [&] {
                  At(0, Build);
                  built.Post();
                }},
               {"tuner", [&] {
                  At(1, [&] {
                    const std::lock_guard pool(pool_mu);
                    built.Wait();
                    const std::lock_guard config(config_mu);
                  });
                }}});
}

SCENARIO(task_posted_before_the_order) {
  Worker worker("worker");
  worker.Post([] {
    ++step;
    At(2, [] {});
  });
  At(1, [&] {
    worker.Post(Resize);
    Build();
    worker.Post([] {});
  });
}

SCENARIO(join_though_taken_after_the_post) {
  Semaphore built;
  const auto touch = [] { const std::lock_guard config(config_mu); };
  std::thread builder([&] {
    touch();
    built.Post();
    At(0, touch);
  });
  built.Wait();
  At(1, [&] {
    const std::lock_guard config(config_mu);
    builder.join();
  });
}

SCENARIO(one_inversion_among_many_threads) {
  ServeRequests(3'000);
  std::thread tuner([] { At(1, Resize); });
  At(0, [] { ServeRequests(1); });
  tuner.join();
  ServeRequests(6'000);
}

SCENARIO(both_orders_on_one_worker_of_two) {
  Worker pool("pool", 2);
  pool.Post([] {
    ++step;
    At(3, [] {});
  });
  At(1, [&] {
    pool.Post(Build);
    pool.Post([] { At(2, Resize); });
  });
}
