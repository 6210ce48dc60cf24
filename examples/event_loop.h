// A task queue that tells waitgraph about itself, for the examples.
#pragma once

#include <pthread.h>
#include <waitgraph/annotations.h>

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <thread>

class TaskQueue {
 public:
  void Push(std::function<void()> task) {
    const std::lock_guard lock(mu_);
    tasks_.push_back(std::move(task));
    ready_.notify_one();
  }

  // Run returns once the queue is empty.
  void Stop() {
    const std::lock_guard lock(mu_);
    is_stopped_ = true;
    ready_.notify_all();
  }

  void Run() {
    while (const std::function<void()> task = Take()) task();
  }

 private:
  std::function<void()> Take() {
    std::unique_lock lock(mu_);
    ready_.wait(lock, [this] { return is_stopped_ || !tasks_.empty(); });
    if (tasks_.empty()) return nullptr;
    std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    return task;
  }

  std::mutex mu_;
  std::condition_variable ready_;
  std::deque<std::function<void()>> tasks_;
  bool is_stopped_ = false;
};

class EventLoop {
 public:
  explicit EventLoop(const char* name, waitgraph::ExecutorOptions options = {})
      : executor_(name, options), thread_([this, name] {
          pthread_setname_np(pthread_self(), name);
          const waitgraph::ServeScope serve(executor_);
          queue_.Run();
        }) {}
  ~EventLoop() { queue_.Stop(); }

  const waitgraph::Executor& executor() const { return executor_; }

  void Post(std::function<void()> task) {
    waitgraph::Posted(executor_);
    queue_.Push(std::move(task));
  }

  void Call(const std::function<void()>& task) {
    const auto done = std::make_shared<std::promise<void>>();
    const std::future<void> reply = done->get_future();
    Post([&task, done] {
      task();
      done->set_value();
    });
    const waitgraph::SyncCallScope call(executor_);
    reply.wait();
  }

 private:
  waitgraph::Executor executor_;
  TaskQueue queue_;
  std::jthread thread_;
};
