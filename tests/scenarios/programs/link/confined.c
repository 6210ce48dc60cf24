// confined STEP...: gives up one thing after another, and takes locks in between. See TakeStep.
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_mutex_t first, second;
static atomic_int has_locked;  // A semaphore would put the two orders in sequence.
static sem_t may_end;
static pthread_barrier_t all_started;
static char** environment;

static void Check(int holds, const char* what) {
  if (holds) return;
  perror(what);
  _exit(2);
}

static void Nest(pthread_mutex_t* outer, pthread_mutex_t* inner) {
  pthread_mutex_lock(outer);
  pthread_mutex_lock(inner);
  pthread_mutex_unlock(inner);
  pthread_mutex_unlock(outer);
}

static void* NestForwards(void* unused) {
  Nest(&first, &second);
  has_locked = 1;
  sem_wait(&may_end);
  return unused;
}

static void Invert(void) {
  pthread_t other;
  Check(pthread_create(&other, NULL, NestForwards, NULL) == 0, "thread");
  while (!atomic_exchange(&has_locked, 0)) continue;  // A filter may forbid every way to yield.
  Nest(&second, &first);
  sem_post(&may_end);
  pthread_join(other, NULL);
}

static void* Work(void* unused) {
  pthread_barrier_wait(&all_started);
  Nest(&first, &second);
  return unused;
}

// Together they need several chunks.
static void RunThreads(void) {
  enum { kCount = 100 };
  pthread_t threads[kCount];
  pthread_barrier_init(&all_started, NULL, kCount);
  for (int i = 0; i < kCount; ++i) Check(!pthread_create(&threads[i], NULL, Work, NULL), "thread");
  for (int i = 0; i < kCount; ++i) pthread_join(threads[i], NULL);
}

static void* Return(void* unused) { return unused; }

// The shim makes system calls in each new thread.
static void* StartThreadsForEver(void* unused) {
  for (pthread_t thread; pthread_create(&thread, NULL, Return, NULL) == 0;) {
    pthread_join(thread, NULL);
  }
  return unused;
}

static void Churn(void) {
  pthread_t thread;
  for (int i = 0; i < 4; ++i) pthread_create(&thread, NULL, StartThreadsForEver, NULL);
}

static int StatusOfChild(void) {
  int status = 0;
  Check(wait(&status) > 0, "wait");
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

// Each inverts the order, so the finding's count tells how many were seen.
static void RunChildren(int count) {
  for (int i = 0; i < count; ++i) {
    if (fork() == 0) {
      Invert();
      _exit(0);
    }
    Check(StatusOfChild() == 0, "child");
  }
}

static int InstallByPrctl(struct sock_fprog* program) {
  return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, program);
}

static int InstallInAllThreads(struct sock_fprog* program) {
  syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, NULL);
  syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, 8);
  return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, program);
}

// As a program without the shim would.
static int InstallUnseen(struct sock_fprog* program) {
  int (*own_prctl)(int, ...) = NULL;
  *(void**)&own_prctl = dlsym(dlopen("libc.so.6", RTLD_NOW), "prctl");
  return own_prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, program);
}

// `numbers` are system calls, with commas between them.
static void Filter(char* numbers, unsigned listed, unsigned others,
                   int (*install)(struct sock_fprog*)) {
  struct sock_filter code[128] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
  unsigned short size = 1;
  for (char* word = strtok(numbers, ","); word != NULL; word = strtok(NULL, ",")) {
    code[size++] =
        (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (unsigned)atoi(word), 0, 1);
    code[size++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, listed);
  }
  code[size++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, others);
  struct sock_fprog program = {size, code};
  Check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && install(&program) == 0, "filter");
}

static void KillOnSocketsWithLibseccomp(void) {
  void* library = dlopen("libseccomp.so.2", RTLD_NOW);
  Check(library != NULL, "libseccomp");
  void* (*init)(unsigned) = NULL;
  int (*add_rule)(void*, unsigned, int, unsigned, ...) = NULL;
  int (*load)(void*) = NULL;
  *(void**)&init = dlsym(library, "seccomp_init");
  *(void**)&add_rule = dlsym(library, "seccomp_rule_add");
  *(void**)&load = dlsym(library, "seccomp_load");
  void* filter = init(SECCOMP_RET_ALLOW);
  Check(add_rule(filter, SECCOMP_RET_KILL_PROCESS, SYS_socket, 0) == 0 && load(filter) == 0,
        "load");
}

static void LeaveDescriptors(int spare, int is_hard) {
  struct rlimit limit;
  getrlimit(RLIMIT_NOFILE, &limit);
  const int lowest_free = dup(0);
  close(lowest_free);
  limit.rlim_cur = (rlim_t)lowest_free + (rlim_t)spare;
  if (is_hard) limit.rlim_max = limit.rlim_cur;
  Check(setrlimit(RLIMIT_NOFILE, &limit) == 0, "limit");
}

static void CopyEnvironment(void) {
  static char* copy[1024];
  for (int i = 0; environ[i] != NULL && i < 1023; ++i) copy[i] = strdup(environ[i]);
  environment = copy;
}

static void TakeStep(char** steps) {
  char* value = strchr(*steps, '=');
  if (value != NULL) *value++ = '\0';
  const unsigned allow = SECCOMP_RET_ALLOW;
  const unsigned kill = SECCOMP_RET_KILL_PROCESS;
#define STEP(name) if (strcmp(*steps, name) == 0)
  STEP("invert") Invert();
  STEP("nest") Nest(&first, &second);
  STEP("threads") RunThreads();
  STEP("churn") Churn();
  STEP("children") RunChildren(atoi(value));
  STEP("kill") Filter(value, kill, allow, InstallByPrctl);
  STEP("kill-in-all-threads") Filter(value, kill, allow, InstallInAllThreads);
  STEP("kill-unseen") Filter(value, kill, allow, InstallUnseen);
  STEP("fail") Filter(value, SECCOMP_RET_ERRNO | 1, allow, InstallByPrctl);
  STEP("allow") Filter(value, allow, kill, InstallByPrctl);
  STEP("libseccomp") KillOnSocketsWithLibseccomp();
  STEP("strict") Check(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0, "strict");
  STEP("descriptors") LeaveDescriptors(atoi(value), 1);
  STEP("soft-descriptors") LeaveDescriptors(atoi(value), 0);
  STEP("no-files") Check(setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, 0}) == 0, "limit");
  STEP("no-network") Check(unshare(CLONE_NEWNET) == 0, "unshare");
  STEP("chroot") Check(chroot(".") == 0, "chroot");
  STEP("setuid") Check(setuid(65534) == 0, "setuid");
  STEP("fork") if (fork() != 0) exit(StatusOfChild());
  STEP("copy-environment") CopyEnvironment();
  STEP("exec") Check(execve("/proc/self/exe", steps, environment ? environment : environ), "exec");
  STEP("run") Check(execvp(steps[1], steps + 1) == 0, "run");
  STEP("say") Check(puts(value) >= 0 && fflush(stdout) == 0, "say");
  STEP("read") getchar();
  STEP("exit") exit(atoi(value));
  STEP("exit-thread") syscall(SYS_exit, 0);
  STEP("exit-group") syscall(SYS_exit_group, 0);
  STEP("quick-exit") quick_exit(0);
}

int main(int argc, char** argv) {
  sem_init(&may_end, 0, 0);
  for (int i = 1; i < argc; ++i) TakeStep(argv + i);
}
