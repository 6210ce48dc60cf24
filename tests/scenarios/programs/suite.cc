// A GoogleTest program with bugs in it.
#include <gtest/gtest.h>

#include <atomic>
#include <mutex>
#include <thread>

namespace {

std::mutex cache_mu;
std::mutex index_mu;

void TakeInOrder(std::mutex* first, std::mutex* second, std::atomic<bool>* is_done) {
  {
    const std::lock_guard outer(*first);
    const std::lock_guard inner(*second);
  }
  *is_done = true;
}

void Relock() {
  const std::lock_guard once(cache_mu);
  const std::lock_guard again(cache_mu);
}

TEST(Cache, Passes) { EXPECT_TRUE(std::unique_lock(cache_mu).owns_lock()); }

// Neither thread has a frame of the test.
TEST(Cache, Inverts) {
  std::atomic<bool> first_done = false;
  std::atomic<bool> second_done = false;
  const std::jthread first(TakeInOrder, &cache_mu, &index_mu, &first_done);
  // A wait that slept would put the two orders in sequence.
  while (!first_done) std::this_thread::yield();
  std::jthread(TakeInOrder, &index_mu, &cache_mu, &second_done).join();
  EXPECT_TRUE(second_done);
}

TEST(Cache, Hangs) {
  std::thread(Relock).join();
  FAIL();
}

}  // namespace
