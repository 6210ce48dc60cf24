// A Worker that is also a declared executor.
#pragma once

#include <waitgraph/annotations.h>

#include <optional>

#include "tests/scenarios/programs/scenario.h"

class DeclaredWorker {
 public:
  explicit DeclaredWorker(const char* name, waitgraph::ExecutorOptions options = {})
      : executor_(name, options) {
    Start();
  }

  void Start() {
    worker_.emplace("declared");
    worker_->Call([this] { waitgraph_serve_begin(&executor_); });
  }
  void Stop() { worker_.reset(); }

  void Post(std::function<void()> task) { worker_->Post(std::move(task)); }

  void Call(const std::function<void()>& task) {
    const waitgraph::SyncCallScope call(executor_);
    worker_->Call(task);
  }

  const waitgraph::Executor& executor() const { return executor_; }

 private:
  waitgraph::Executor executor_;
  std::optional<Worker> worker_;
};
