// An annotated task queue. The disk calls up into the UI, against their declared layers.
#include <waitgraph/annotations.h>

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <thread>

class TaskQueue {
 public:
  TaskQueue(const char* name, int layer) : executor_(name, {.layer = layer}) {}

  void Call(std::function<void()> work) {
    std::packaged_task<void()> task(std::move(work));
    const std::future<void> done = task.get_future();
    {
      const std::lock_guard lock(mu_);
      tasks_.push_back(std::move(task));
    }
    ready_.notify_one();
    const waitgraph::SyncCallScope call(executor_);
    done.wait();
  }

 private:
  void Serve(const std::stop_token& stop) {
    const waitgraph::ServeScope serve(executor_);
    std::unique_lock lock(mu_);
    while (ready_.wait(lock, stop, [this] { return !tasks_.empty(); })) {
      std::packaged_task<void()> task = std::move(tasks_.front());
      tasks_.pop_front();
      lock.unlock();
      task();
      lock.lock();
    }
  }

  waitgraph::Executor executor_;
  std::mutex mu_;
  std::condition_variable_any ready_;
  std::deque<std::packaged_task<void()>> tasks_;
  std::jthread thread_{[this](const std::stop_token& stop) { Serve(stop); }};
};

void SaveDocument(TaskQueue& disk) {
  disk.Call([] {});
}

void ShowProgress(TaskQueue& ui) {
  ui.Call([] {});
}

int main() {
  TaskQueue ui("ui", 2);
  TaskQueue disk("disk", 1);
  ui.Call([&] { SaveDocument(disk); });
  disk.Call([&] { ShowProgress(ui); });
}
