// A service owns its worker, and its tasks capture a weak_ptr to it. While a task runs it holds a
// strong reference. If that turns out to be the last, the service dies on its worker and joins it.
//
//   owned_worker broken   shows that
//   owned_worker fixed    puts each of the three fixes through 1,000 rounds of two races
#include <atomic>
#include <cstdio>
#include <latch>
#include <memory>
#include <string_view>
#include <vector>

#include "event_loop.h"

class Service : public std::enable_shared_from_this<Service> {
 public:
  ~Service() { Close(); }

  void Post(std::function<void()> work) {
    const std::lock_guard lock(mu_);
    if (is_closed_) return;
    const waitgraph::Ticket ticket = life_.Queued("refresh");
    queue_.Push([weak = weak_from_this(), work = std::move(work), ticket] {
      const std::shared_ptr<Service> self = weak.lock();
      if (self == nullptr) return waitgraph::Dropped(ticket);
      const waitgraph::WorkScope scope(ticket);
      work();
    });
  }

  // Any number of threads may call it, but not the worker.
  void Close() {
    {
      const std::lock_guard lock(mu_);
      is_closed_ = true;
      life_.Close();
    }
    queue_.Stop();
    std::call_once(joined_, [this] { worker_.join(); });
    life_.Joined();
  }

 private:
  waitgraph::Lifecycle life_{"service"};
  std::mutex mu_;
  bool is_closed_ = false;
  std::once_flag joined_;
  TaskQueue queue_;
  std::thread worker_{[this] {
    pthread_setname_np(pthread_self(), "worker");
    life_.AdoptThread();
    queue_.Run();
  }};
};

// The same service with no thread of its own. It has nothing to join, so it may die anywhere.
class GuestService : public std::enable_shared_from_this<GuestService> {
 public:
  explicit GuestService(EventLoop& host) : host_(host) {}

  void Post(std::function<void()> work) {
    host_.Post([weak = weak_from_this(), work = std::move(work)] {
      const std::shared_ptr<GuestService> self = weak.lock();
      if (self == nullptr || self->is_closed_) return;
      const waitgraph::WorkScope scope(self->life_, "refresh");
      work();
    });
  }

  void Close() {
    life_.Close();
    is_closed_ = true;
  }

 private:
  waitgraph::Lifecycle life_{"guest service", {.needs_join = false}};
  EventLoop& host_;
  std::atomic<bool> is_closed_ = false;
};

// Returns once the task holds the only reference. The task then ends.
template <typename Kind>
void LetGoDuringTask(std::shared_ptr<Kind> service) {
  const auto has_started = std::make_shared<std::latch>(1);
  const auto has_let_go = std::make_shared<std::latch>(1);
  service->Post([=] {
    has_started->count_down();
    has_let_go->wait();
  });
  has_started->wait();
  service.reset();
  has_let_go->count_down();
}

template <typename Kind>
void PostThenClose(const std::shared_ptr<Kind>& service) {
  service->Post([] {});
  service->Close();
}

template <typename Kind>
void CloseFromSeveralThreads(const std::shared_ptr<Kind>& service) {
  std::vector<std::jthread> closers(3);
  for (std::jthread& closer : closers) closer = std::jthread([&] { PostThenClose(service); });
}

template <typename Make>
void Race(const char* fix, Make make) {
  constexpr int kRounds = 1000;
  for (int round = 0; round < kRounds; ++round) {
    PostThenClose(make());
    CloseFromSeveralThreads(make());
  }
  std::printf("%s: %d rounds\n", fix, kRounds);
}

// The executor outlives the service.
void FixWithSharedExecutor() {
  EventLoop shared("shared");
  const auto make = [&] { return std::make_shared<GuestService>(shared); };
  LetGoDuringTask(make());
  Race("shared executor", make);
}

// The owner closes and joins before it lets go, so no task is left to hold the last reference.
void FixWithTwoPhaseClose() {
  Race("two-phase close", [] { return std::make_shared<Service>(); });
}

// Whichever thread drops the last reference, the destructor runs on the reaper.
void FixWithReaper() {
  EventLoop reaper("reaper");
  std::atomic<int> reaped = 0;
  const auto make = [&] {
    return std::shared_ptr<Service>(new Service, [&](const Service* service) {
      reaper.Post([&reaped, service] {
        delete service;
        ++reaped;
        reaped.notify_one();
      });
    });
  };
  LetGoDuringTask(make());
  reaped.wait(0);
  Race("reaper", make);
  reaper.Call([] {});
}

int main(int argc, char** argv) {
  const std::string_view mode = argc == 2 ? argv[1] : "";
  if (mode == "broken") {
    LetGoDuringTask(std::make_shared<Service>());
    std::latch(1).wait();  // The worker aborts the process.
  } else if (mode == "fixed") {
    FixWithSharedExecutor();
    FixWithTwoPhaseClose();
    FixWithReaper();
  } else {
    std::fputs("usage: owned_worker broken|fixed\n", stderr);
    return 2;
  }
}
