// ThreadSanitizer reports a race here unless it sees every lock call.
#include <mutex>
#include <thread>

int main() {
  std::mutex mu;
  int total = 0;
  const auto add = [&] {
    for (int i = 0; i < 100; ++i) {
      const std::lock_guard lock(mu);
      ++total;
    }
  };
  std::thread other(add);
  add();
  other.join();
  return total == 200 ? 0 : 1;
}
