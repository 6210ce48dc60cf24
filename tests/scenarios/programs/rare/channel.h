// A bounded queue between two threads, with a right and a wrong way to close it.
#pragma once

#include "tests/scenarios/programs/rare/timing.h"

class Channel {
 public:
  // Sends some items to a reader of its own, and closes.
  void Converse(bool closes_under_lock) {
    std::thread reader([this] {
      while (Receive()) {
      }
    });
    for (int i = 0; i < 10; ++i) Send();
    if (closes_under_lock) {
      const std::lock_guard lock(mu_);
      is_closed_ = true;
    }
    is_closed_ = true;
    changed_.notify_all();
    reader.join();
  }

 private:
  void Send() {
    std::unique_lock lock(mu_);
    changed_.wait(lock, [this] { return items_ < 4; });
    ++items_;
    lock.unlock();
    changed_.notify_one();
  }

  bool Receive() {
    std::unique_lock lock(mu_);
    changed_.wait(lock, [this] { return items_ > 0 || is_closed_; });  // @rare_receive
    if (items_ == 0) return false;
    --items_;
    changed_.notify_one();
    return true;
  }

  std::mutex mu_;
  std::condition_variable changed_;
  int items_ = 0;
  std::atomic<bool> is_closed_ = false;
};
