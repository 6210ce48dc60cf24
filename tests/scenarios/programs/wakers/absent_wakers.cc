// Waits for a thread that fork has left behind, or whose process has been killed.
#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <future>
#include <string>

#include "tests/scenarios/programs/scenario.h"

namespace {

VISIBLE void InChild(const std::function<void()>& run) {
  const pid_t child = fork();  // @forked_job
  if (child == 0) {
    run();
    _exit(0);
  }
  waitpid(child, nullptr, 0);
}

SCENARIO(child_calls_parents_worker) {
  Worker worker("logger");
  InChild([&] {
    std::promise<void> done;
    worker.Post([&] { done.set_value(); });
    done.get_future().get();
  });
}

SCENARIO(child_destroys_parents_worker) {
  auto worker = std::make_unique<Worker>("logger");
  InChild([&] { worker.reset(); });
}

void RunTeam() {
#pragma omp parallel num_threads(2)
  Pause();
}

SCENARIO(child_needs_openmp_team) {
  RunTeam();
  InChild(RunTeam);
}

SCENARIO(child_starts_worker_of_its_own) {
  const Worker old("logger");
  InChild([] {
    Worker fresh("logger");
    fresh.Call(Linger);
  });
}

struct Mailbox {
  pthread_mutex_t mutex;
  pthread_cond_t changed;
  sem_t letters;
  std::atomic<bool> is_read;
};

Mailbox& NewMailbox() {
  auto& box = *static_cast<Mailbox*>(
      mmap(nullptr, sizeof(Mailbox), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  pthread_mutexattr_t for_mutex;
  pthread_mutexattr_init(&for_mutex);
  pthread_mutexattr_setpshared(&for_mutex, PTHREAD_PROCESS_SHARED);
  pthread_mutex_init(&box.mutex, &for_mutex);
  pthread_condattr_t for_condition;
  pthread_condattr_init(&for_condition);
  pthread_condattr_setpshared(&for_condition, PTHREAD_PROCESS_SHARED);
  pthread_cond_init(&box.changed, &for_condition);
  sem_init(&box.letters, 1, 0);
  return box;
}

bool IsAsleep(pid_t process) {
  std::string status;
  std::getline(std::ifstream("/proc/" + std::to_string(process) + "/stat"), status);
  return status.find(") S ") != std::string::npos;
}

// Returns once it waits.
pid_t StartReader(Mailbox& box) {
  const pid_t reader = fork();
  if (reader == 0) {
    pthread_mutex_lock(&box.mutex);
    box.is_read = true;
    for (;;) pthread_cond_wait(&box.changed, &box.mutex);  // @shared_wait
  }
  while (!box.is_read.exchange(false)) Pause();
  while (!IsAsleep(reader)) Pause();
  return reader;
}

// glibc has needed no word from the dead waiter since 2.41, except to destroy it.
SCENARIO(shared_condition_loses_waiter) {
  Mailbox& box = NewMailbox();
  const pid_t reader = StartReader(box);
  kill(reader, SIGKILL);
  waitpid(reader, nullptr, 0);
  pthread_cond_broadcast(&box.changed);
  const pid_t successor = StartReader(box);
  Say("signalling");
  pthread_cond_broadcast(&box.changed);
  kill(successor, SIGKILL);
  pthread_cond_destroy(&box.changed);
}

void OutlivePoster(bool is_killed) {
  Mailbox& box = NewMailbox();
  InChild([&] {
    sem_post(&box.letters);  // @shared_post
    if (is_killed) raise(SIGKILL);
  });
  for (;;) sem_wait(&box.letters);
}

SCENARIO(shared_poster_is_killed) { OutlivePoster(true); }
SCENARIO(shared_poster_exits) { OutlivePoster(false); }

}  // namespace
