// idler [handles|awaits]: a worker waits for a job that never comes, and the main thread for the
// worker. That is a hang, unless SIGTERM is handled or awaited, which makes it an idle server.
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

static sem_t job;

static void Stop(int signal) {
  (void)signal;
  sem_post(&job);
}

__attribute__((noinline)) static void* AwaitJob(void* unused) {
  while (sem_wait(&job) != 0) continue;
  return unused;
}

int main(int argc, char** argv) {
  const char* mode = argc > 1 ? argv[1] : "";
  sem_init(&job, 0, 0);
  sigset_t term;
  sigemptyset(&term);
  sigaddset(&term, SIGTERM);
  if (strcmp(mode, "handles") == 0) signal(SIGTERM, Stop);
  if (strcmp(mode, "awaits") == 0) pthread_sigmask(SIG_BLOCK, &term, NULL);
  pthread_t worker;
  pthread_create(&worker, NULL, AwaitJob, NULL);
  puts("ready");
  fflush(stdout);
  int received = 0;
  if (strcmp(mode, "awaits") == 0 && sigwait(&term, &received) == 0) Stop(received);
  return pthread_join(worker, NULL);
}
