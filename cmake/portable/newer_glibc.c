// What the compiler's headers and libraries expect of glibc, and 2.28 lacks.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

char __libc_single_threaded;  // NOLINT(bugprone-reserved-identifier)

int fstatat(int folder, const char* restrict path, struct stat* restrict into, int flags) {
  return (int)syscall(SYS_newfstatat, folder, path, into, flags);
}
int fstat(int fd, struct stat* into) { return (int)syscall(SYS_fstat, fd, into); }
int stat(const char* restrict path, struct stat* restrict into) {
  return fstatat(AT_FDCWD, path, into, 0);
}
int lstat(const char* restrict path, struct stat* restrict into) {
  return fstatat(AT_FDCWD, path, into, AT_SYMLINK_NOFOLLOW);
}
int fstat64(int fd, struct stat64* into) { return (int)syscall(SYS_fstat, fd, into); }

// A step of the wall clock can make this wait end early or late.
int pthread_cond_clockwait(pthread_cond_t* restrict condition, pthread_mutex_t* restrict mutex,
                           clockid_t clock, const struct timespec* restrict deadline) {
  const long second = 1000000000;
  struct timespec now;
  struct timespec wall;
  clock_gettime(clock, &now);
  clock_gettime(CLOCK_REALTIME, &wall);
  const long nanoseconds = wall.tv_nsec + deadline->tv_nsec - now.tv_nsec + second;
  wall.tv_sec += deadline->tv_sec - now.tv_sec - 1 + nanoseconds / second;
  wall.tv_nsec = nanoseconds % second;
  return pthread_cond_timedwait(condition, mutex, &wall);
}

uint32_t arc4random(void) {
  uint32_t number = 0;
  if (getrandom(&number, sizeof(number), 0) != sizeof(number)) abort();
  return number;
}

struct Search {
  uintptr_t address;
  void* tables;
};

static int VisitModule(struct dl_phdr_info* module, size_t size, void* raw_search) {
  (void)size;
  struct Search* search = raw_search;
  int is_it = 0;
  search->tables = NULL;
  for (int i = 0; i < module->dlpi_phnum; ++i) {
    const ElfW(Phdr)* segment = &module->dlpi_phdr[i];
    const uintptr_t start = module->dlpi_addr + segment->p_vaddr;
    is_it |= segment->p_type == PT_LOAD && search->address - start < segment->p_memsz;
    if (segment->p_type == PT_GNU_EH_FRAME) search->tables = (void*)start;
  }
  return is_it;
}

// libgcc's unwinder reads only this member.
int _dl_find_object(void* address, struct dl_find_object* result) {
  struct Search search = {(uintptr_t)address, NULL};
  if (!dl_iterate_phdr(VisitModule, &search)) return -1;
  result->dlfo_eh_frame = search.tables;
  return 0;
}
