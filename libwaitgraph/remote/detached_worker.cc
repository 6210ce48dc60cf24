#include "libwaitgraph/remote/detached_worker.h"

#include <thread>
#include <utility>

namespace waitgraph {

DetachedWorker::DetachedWorker(std::shared_ptr<Job> job) : job_(std::move(job)) {
  std::thread([job = job_] { job->Serve(); }).detach();
}

DetachedWorker::~DetachedWorker() {
  const std::lock_guard lock(job_->mu);
  job_->is_closed = true;
  job_->changed.notify_all();
}

std::optional<BlindSpot> DetachedWorker::TakeProblem() {
  const std::lock_guard lock(job_->mu);
  return std::exchange(job_->problem, std::nullopt);
}

}  // namespace waitgraph
