// Stands in for a stripped glibc with frame pointers, as on Ubuntu 24.04 and Fedora: a public
// function calls a private one that sleeps, on the real words of a rwlock.
#define _GNU_SOURCE
#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
__attribute__((noipa)) static void Hook(void) {}
__attribute__((noipa)) static long FutexWait(unsigned* word, unsigned expected) {
  Hook();
  long result = SYS_futex;
  register long r10 asm("r10") = 0, r9 asm("r9") = FUTEX_BITSET_MATCH_ANY;
  asm volatile("syscall"
               : "+a"(result)
               : "D"(word), "S"(FUTEX_WAIT_BITSET_PRIVATE | FUTEX_CLOCK_REALTIME), "d"(expected),
                 "r"(r10), "r"(r9)
               : "rcx", "r11", "memory");
  Hook();
  return result;
}
// Only the path of a reader behind a writer.
int pthread_rwlock_rdlock(pthread_rwlock_t* lock) {
  __atomic_fetch_add(&lock->__data.__readers, 8, __ATOMIC_ACQUIRE);
  while (__atomic_or_fetch(&lock->__data.__wrphase_futex, 2, __ATOMIC_ACQUIRE) == 3)
    FutexWait(&lock->__data.__wrphase_futex, 3);
  return 0;
}
