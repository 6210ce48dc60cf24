// Built with libc++, whose shared_mutex is a mutex and two condition variables.
#include <atomic>
#include <mutex>
#include <shared_mutex>
#include <thread>

namespace {

std::shared_mutex orders;
std::shared_mutex stock;
std::atomic<int> readers;

void ReadThenWrite(std::shared_mutex& read, std::shared_mutex& written) {
  const std::shared_lock reading(read);  // @libcxx_reads
  for (++readers; readers < 2;) std::this_thread::yield();
  const std::lock_guard writing(written);
}

}  // namespace

int main() {
  std::thread other([] { ReadThenWrite(stock, orders); });
  ReadThenWrite(orders, stock);
  other.join();
}
