// A session owns its worker, whose tasks hold it only weakly. This passes, nearly always. But a
// running task has a strong reference, and if the owner lets go just then, the session dies on its
// own worker and joins that.
#include <pthread.h>

#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

class Session : public std::enable_shared_from_this<Session> {
 public:
  ~Session() {
    Post(nullptr);
    worker_.join();
  }

  void Upload(int bytes) {
    Post([weak = weak_from_this(), bytes] {
      if (const auto self = weak.lock()) self->Count(bytes);
    });
  }

 private:
  void Count(int bytes) {
    const std::lock_guard lock(stats_mu_);
    sent_ += bytes;
  }

  void Post(std::function<void()> task) {
    const std::lock_guard lock(queue_mu_);
    tasks_.push_back(std::move(task));
    ready_.notify_one();
  }

  std::function<void()> Take() {
    std::unique_lock lock(queue_mu_);
    ready_.wait(lock, [this] { return !tasks_.empty(); });
    std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    return task;
  }

  std::mutex queue_mu_;
  std::mutex stats_mu_;
  std::condition_variable ready_;
  std::deque<std::function<void()>> tasks_;
  long sent_ = 0;
  std::thread worker_{[this] {
    pthread_setname_np(pthread_self(), "uploader");
    while (const std::function<void()> task = Take()) task();
  }};
};

int main() {
  auto session = std::make_shared<Session>();
  session->Upload(100);
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  session.reset();
  std::puts("passed");
}
