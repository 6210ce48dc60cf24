// Correct programs, which check for themselves that the shim changes nothing.
#include <dirent.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <csetjmp>
#include <csignal>
#include <new>
#include <shared_mutex>
#include <stdexcept>

#include "tests/scenarios/programs/scenario.h"

namespace {

std::mutex first_mu;
std::mutex second_mu;

int CountEntries(const char* folder) {
  DIR* entries = opendir(folder);
  int count = 0;
  while (const dirent* entry = readdir(entries)) count += entry->d_name[0] != '.' ? 1 : 0;
  closedir(entries);
  return count;
}

}  // namespace

SCENARIO(keeps_results_and_errno) {
  pthread_mutex_t checked = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
  const timespec past{};
  errno = EXDEV;
  Check(pthread_mutex_unlock(&checked) == EPERM, "unlock of a free mutex");
  Check(pthread_mutex_lock(&checked) == 0 && pthread_mutex_lock(&checked) == EDEADLK, "relock");
  Check(pthread_mutex_trylock(&checked) == EBUSY, "trylock");
  pthread_cond_t never = PTHREAD_COND_INITIALIZER;
  Check(pthread_cond_timedwait(&never, &checked, &past) == ETIMEDOUT, "timed wait");
  Check(pthread_mutex_unlock(&checked) == 0 && errno == EXDEV, "errno");
  sem_t empty;
  sem_init(&empty, 0, 0);
  Check(sem_timedwait(&empty, &past) == -1 && errno == ETIMEDOUT, "semaphore");
  Check(syscall(SYS_close, -1) == -1 && errno == EBADF, "syscall");
}

SCENARIO(sees_no_descriptor_thread_or_child) {
  std::thread([] { const std::lock_guard lock(first_mu); }).join();
  Check(CountEntries("/proc/self/fd") == 4, "the standard streams and this folder");
  while (CountEntries("/proc/self/task") != 1) Pause();
  Check(wait(nullptr) == -1 && errno == ECHILD, "no child");
}

// Runs the scenario above as the first preloaded process, and as one that adopts orphans.
SCENARIO(preloads_itself_as_subreaper) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  setenv("LD_PRELOAD", getenv("SHIM"), 1);
  execl("/proc/self/exe", "scenarios", "sees_no_descriptor_thread_or_child", nullptr);
  Check(false, "exec");
}

SCENARIO(robust_owner_dies) {
  static pthread_mutex_t robust;
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_init(&robust, &attributes);
  std::thread([] { pthread_mutex_lock(&robust); }).join();
  Check(pthread_mutex_lock(&robust) == EOWNERDEAD, "the owner died");
  pthread_mutex_consistent(&robust);
  std::thread waiter([] { Check(pthread_mutex_lock(&robust) == 0, "recovered"); });
  Linger();
  pthread_mutex_unlock(&robust);
  waiter.join();
}

SCENARIO(cancelled_in_condition_wait) {
  static std::condition_variable never;
  static std::atomic<pid_t> waiter;
  pthread_t thread{};
  const auto wait = [](void*) -> void* {
    std::unique_lock lock(first_mu);
    waiter = gettid();
    for (;;) pthread_cond_wait(never.native_handle(), first_mu.native_handle());
  };
  pthread_create(&thread, nullptr, wait, nullptr);
  AwaitAsleep(waiter);
  pthread_cancel(thread);
  void* result = nullptr;
  Check(pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED, "cancelled");
  Check(first_mu.try_lock(), "released by the unwinding");
}

SCENARIO(initialiser_throws) {
  static std::once_flag once;
  static Meeting retrying(2);
  try {
    std::call_once(once, [] { throw std::runtime_error("not yet"); });
  } catch (const std::runtime_error&) {
    const std::jthread other([] {
      std::call_once(once, [] {
        retrying.Arrive();
        Linger();
      });
    });
    retrying.Arrive();
    std::call_once(once, [] { Check(false, "initialised twice"); });
  }
}

SCENARIO(mutex_used_as_semaphore) {
  static pthread_mutex_t baton = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&baton);
  std::thread([] { pthread_mutex_unlock(&baton); }).join();
  pthread_mutex_lock(&baton);
  const std::jthread giver([] {
    Linger();
    pthread_mutex_unlock(&baton);
  });
  pthread_mutex_lock(&baton);
}

SCENARIO(new_mutex_where_a_locked_one_was) {
  static Meeting taken(2);
  first_mu.lock();
  new (&first_mu) std::mutex;
  const std::jthread holder([] {
    const std::lock_guard lock(first_mu);
    taken.Arrive();
    Linger();
  });
  taken.Arrive();
  const std::lock_guard lock(first_mu);
}

SCENARIO(rereads_past_a_queued_writer) {
  static std::shared_mutex prefers_readers;
  static std::atomic<pid_t> writer_tid;
  std::jthread writer;
  const std::shared_lock once(prefers_readers);
  writer = std::jthread([] {
    writer_tid = gettid();
    const std::lock_guard lock(prefers_readers);
  });
  AwaitAsleep(writer_tid);
  const std::shared_lock again(prefers_readers);
  Linger();
}

SCENARIO(locks_in_signal_handler) {
  static std::atomic<int> handled;
  std::signal(SIGUSR1, [](int) {
    const std::lock_guard lock(second_mu);
    ++handled;
  });
  const std::jthread sender([target = pthread_self()] {
    while (handled < 2000) pthread_kill(target, SIGUSR1);
  });
  for (std::array<std::mutex, 20> locks; handled < 2000;) {
    for (std::mutex& lock : locks) lock.lock();
    for (std::mutex& lock : locks) lock.unlock();
  }
}

SCENARIO(jumps_out_of_a_wait) {
  static sigjmp_buf escape;
  static std::atomic<pid_t> other;
  std::signal(SIGUSR1, [](int) { siglongjmp(escape, 1); });
  static Meeting taken(2);
  std::jthread holder;
  const std::lock_guard second(second_mu);
  holder = std::jthread([target = pthread_self()] {
    const std::lock_guard first(first_mu);
    taken.Arrive();
    AwaitMainAsleep();
    pthread_kill(target, SIGUSR1);
    while (other == 0) Pause();
    const std::lock_guard second(second_mu);
  });
  taken.Arrive();
  if (sigsetjmp(escape, 1) == 0) pthread_mutex_lock(first_mu.native_handle());
  other = 1;
  Linger();
}

SCENARIO(forks_beside_busy_threads) {
  std::atomic<bool> is_done = false;
  const std::jthread busy([&] {
    while (!is_done) const std::lock_guard lock(second_mu);
  });
  for (int i = 0; i < 50; ++i) {
    first_mu.lock();
    const pid_t child = i % 2 == 0 ? fork() : static_cast<pid_t>(syscall(SYS_fork));
    first_mu.unlock();
    if (child == 0) _exit(first_mu.try_lock() ? 0 : 1);
    int status = -1;
    Check(waitpid(child, &status, 0) == child && status == 0, "the child's status");
  }
  is_done = true;
}

SCENARIO(many_short_threads) {
  static std::atomic<int> finished;
  for (int i = 0; i < 3000; ++i) {
    std::thread thread([] {
      const std::lock_guard lock(first_mu);
      ++finished;
    });
    if (i % 2 == 0) {
      thread.join();
    } else {
      thread.detach();
    }
  }
  while (finished < 3000) Pause();
}
