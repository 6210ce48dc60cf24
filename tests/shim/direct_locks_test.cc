// What the shim does to a lock in place of glibc, beside what glibc does to the same lock.
#include <gtest/gtest.h>

#include <thread>

#include "interpose/platform/libc.h"
#include "interpose/platform/sys.h"

namespace waitgraph::shim {
namespace {

TEST(DirectLocks, WakeWhoeverSleepsInGlibc) {
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  ASSERT_TRUE(libc::TryLockDirectly(&mutex, OwnTid()));
  std::thread waiter([&] {
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
  });
  while (Load(mutex.__data.__lock) != 2) std::this_thread::yield();
  EXPECT_TRUE(libc::TryUnlockDirectly(&mutex));
  waiter.join();
  EXPECT_EQ(pthread_mutex_destroy(&mutex), 0);
}

TEST(DirectLocks, LeaveAnyOtherKindOfMutexToGlibc) {
  pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
  EXPECT_FALSE(libc::TryLockDirectly(&mutex, OwnTid()));
  pthread_mutex_lock(&mutex);
  EXPECT_FALSE(libc::TryUnlockDirectly(&mutex));
  EXPECT_EQ(pthread_mutex_unlock(&mutex), 0);
}

TEST(DirectLocks, CountReadersTogetherWithGlibc) {
  pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
  EXPECT_FALSE(libc::TryUnlockDirectly(&lock));
  pthread_rwlock_rdlock(&lock);
  EXPECT_TRUE(libc::TryReadLockDirectly(&lock));
  EXPECT_TRUE(libc::TryUnlockDirectly(&lock));
  EXPECT_EQ(pthread_rwlock_trywrlock(&lock), EBUSY);
  EXPECT_TRUE(libc::TryUnlockDirectly(&lock));
  EXPECT_EQ(pthread_rwlock_trywrlock(&lock), 0);
  EXPECT_FALSE(libc::TryReadLockDirectly(&lock));
  EXPECT_FALSE(libc::TryUnlockDirectly(&lock));
}

TEST(DirectLocks, LeaveTheLastReaderBeforeAWriterToGlibc) {
  pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
  ASSERT_TRUE(libc::TryReadLockDirectly(&lock));
  std::thread writer([&] {
    pthread_rwlock_wrlock(&lock);
    pthread_rwlock_unlock(&lock);
  });
  while (Load(lock.__data.__readers) == libc::kOneReader) std::this_thread::yield();
  EXPECT_FALSE(libc::TryReadLockDirectly(&lock));
  EXPECT_FALSE(libc::TryUnlockDirectly(&lock));
  pthread_rwlock_unlock(&lock);
  writer.join();
}

}  // namespace
}  // namespace waitgraph::shim
