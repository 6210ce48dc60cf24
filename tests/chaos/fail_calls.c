// fail_calls CALL ERRNO SKIP COUNT COMMAND...
// Runs the command. In it and its descendants, the system call works SKIP times, then fails COUNT
// times, and then works again. Of the calls to mmap, only those for shared mappings count.
#define _GNU_SOURCE
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <semaphore.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { kOwnFailure = 124 };

#define CALL(name) \
  { #name, SYS_##name }

// What the shim and the monitor use, and the workload can do without.
static const struct {
  const char* name;
  unsigned number;
} kCalls[] = {
    CALL(accept4),
    CALL(bind),
    CALL(connect),
    CALL(fcntl),
    CALL(ftruncate),
    CALL(getcwd),
    CALL(getdents64),
    CALL(getrandom),
    CALL(getsockopt),
    CALL(listen),
    CALL(madvise),
    CALL(memfd_create),
    CALL(mmap),
    CALL(pidfd_open),
    CALL(pidfd_send_signal),
#ifdef SYS_poll
    CALL(poll),
#endif
    CALL(ppoll),
    CALL(prctl),
    CALL(pread64),
    CALL(prlimit64),
    CALL(process_vm_readv),
    CALL(ptrace),
    CALL(recvfrom),
    CALL(recvmsg),
    CALL(sendmsg),
    CALL(sendto),
    CALL(setsockopt),
    CALL(signalfd4),
    CALL(socket),
};

static long error_number, skip, count, listener;
static sem_t has_listener;

// The loader reads program headers with pread, and always near the start of a file.
static int IsExempt(const struct seccomp_data* call) {
  return call->nr == SYS_pread64 && call->args[3] < 4096;
}

static void* Answer(void* unused) {
  while (sem_wait(&has_listener) != 0) continue;
  for (;;) {
    struct seccomp_notif request;
    memset(&request, 0, sizeof(request));
    if (ioctl((int)listener, SECCOMP_IOCTL_NOTIF_RECV, &request) != 0) continue;
    struct seccomp_notif_resp reply = {.id = request.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    if (!IsExempt(&request.data) && skip-- <= 0 && count-- > 0) {
      reply = (struct seccomp_notif_resp){.id = request.id, .error = (int)-error_number};
    }
    ioctl((int)listener, SECCOMP_IOCTL_NOTIF_SEND, &reply);
  }
  return unused;
}

// The filter binds this thread and its children, and not the one that answers. It lets private
// mappings through itself, since a signal can fail any call that waits for an answer.
static int Filter(unsigned number) {
  struct sock_filter code[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 4),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mmap, 0, 2),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[3])),
      BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, MAP_SHARED, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  const struct sock_fprog program = {sizeof(code) / sizeof(*code), code};
  pthread_t answerer;
  sem_init(&has_listener, 0, 0);
  pthread_create(&answerer, NULL, Answer, NULL);
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  listener =
      syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &program);
  return listener >= 0 && sem_post(&has_listener) == 0;
}

int main(int argc, char** argv) {
  int is_filtered = 0;
  for (size_t i = 0; i < sizeof(kCalls) / sizeof(*kCalls); ++i) {
    if (argc == 1) puts(kCalls[i].name);
    if (argc < 6 || strcmp(argv[1], kCalls[i].name) != 0) continue;
    error_number = strtol(argv[2], NULL, 10);
    skip = strtol(argv[3], NULL, 10);
    count = strtol(argv[4], NULL, 10);
    is_filtered = Filter(kCalls[i].number);
  }
  if (!is_filtered) return argc == 1 ? 0 : kOwnFailure;
  const pid_t child = fork();
  if (child == 0) {
    execvp(argv[5], argv + 5);
    _exit(kOwnFailure);
  }
  int status = 0;
  if (waitpid(child, &status, 0) != child) return kOwnFailure;
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
