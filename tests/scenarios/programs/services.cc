// Named locks and calls between processes. A lock is a file in the working directory, which works
// across network namespaces and outlives any server.
#include <fcntl.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#include <waitgraph/annotations.h>

#include <array>
#include <chrono>
#include <cstdlib>
#include <string>

#include "tests/scenarios/programs/scenario.h"

namespace {

using waitgraph::Claim;

class FileLock {
 public:
  explicit FileLock(const std::string& name, waitgraph::NamedLockOptions options = {},
                    int timeout_ms = 0)
      : fd_(open(name.c_str(), O_CREAT | O_RDWR, 0600)) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(timeout_ms);
    const Claim wait = waitgraph::WaitForNamedLock(
        name.c_str(), {timeout_ms, options.flags & WAITGRAPH_LOCK_SHARED});  // @named_waits
    const int mode = (options.flags & WAITGRAPH_LOCK_SHARED) != 0 ? LOCK_SH : LOCK_EX;
    while (flock(fd_, mode | LOCK_NB) != 0) {
      if (timeout_ms != 0 && std::chrono::steady_clock::now() > deadline) return;
      Pause();
    }
    hold_ = waitgraph::HoldNamedLock(name.c_str(), options);  // @named_takes
  }
  ~FileLock() {
    hold_.End();
    close(fd_);
  }
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;

  void Renew(int lease_ms) const { hold_.Renew(lease_ms); }

 private:
  int fd_;
  Claim hold_;
};

void Announce(const std::string& name) { close(creat((name + ".held").c_str(), 0600)); }

void AwaitAnnouncement(const std::string& name) {
  while (access((name + ".held").c_str(), F_OK) != 0) Pause();
}

VISIBLE void TakeAgainst(const std::string& first, const std::string& second, int timeout_ms = 0) {
  const FileLock outer(first);
  Announce(first);
  AwaitAnnouncement(second);
  Say("both held");
  const FileLock inner(second, {}, timeout_ms);
}

VISIBLE void TakeBoth(const std::string& first, const std::string& second, int flags = 0) {
  const FileLock outer(first, {.flags = flags & WAITGRAPH_LOCK_SHARED});
  const FileLock inner(second, {.flags = flags});
}

// Runs in a process of its own, which has ended when this is destroyed.
class Service {
 public:
  explicit Service(const std::function<void()>& run) : pid_(fork()) {
    if (pid_ != 0) return;
    run();
    _exit(0);
  }
  ~Service() { waitpid(pid_, nullptr, 0); }
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;

 private:
  pid_t pid_;
};

struct Call {
  const char* id = "request-1";
  int deadline_ms = 0;
  bool passes_deadline = false;
};

// Starts a service that does `work` for one request, and waits for its reply.
VISIBLE void Ask(const char* name, const Call& call, const std::function<void()>& work) {
  std::array<int, 2> ends{};
  Check(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0, "socketpair");
  const Service callee([&] {
    const Claim request =
        waitgraph::ServeRequest(call.id, {call.passes_deadline ? call.deadline_ms : 0});  // @serves
    work();
    Check(write(ends[1], "", 1) == 1, "replying");
  });
  const Claim wait = waitgraph::CallService(name, call.id, {call.deadline_ms});  // @calls_service
  char reply = 0;
  Check(read(ends[0], &reply, 1) == 1, "reading the reply");
}

void HoldStockSlowly() {
  const FileLock stock("stock:7");
  Outlast(std::chrono::milliseconds(50));
  Linger();
}

}  // namespace

SCENARIO(order_then_stock) { TakeAgainst("order:42", "stock:7"); }
SCENARIO(stock_then_order) { TakeAgainst("stock:7", "order:42"); }
SCENARIO(order_before_stock) { TakeBoth("order:1", "stock:1"); }
SCENARIO(stock_before_order) { TakeBoth("stock:2", "order:2"); }

SCENARIO(cycle_of_named_locks) {
  const Service inventory(stock_then_order);
  order_then_stock();
}

SCENARIO(cycle_that_a_timeout_breaks) {
  const Service inventory(stock_then_order);
  TakeAgainst("order:42", "stock:7", 3000);
}

SCENARIO(callee_needs_the_callers_lock) {
  const FileLock order("order:42");
  Ask("inventory", {}, [] { const FileLock needed("order:42"); });
}

SCENARIO(cycle_through_a_forwarded_id) {
  const FileLock order("order:42");
  Ask("gateway", {}, [] { Ask("inventory", {}, [] { const FileLock needed("order:42"); }); });
}

SCENARIO(forwarded_id_and_a_slow_stranger) {
  Ask("gateway", {}, [] {
    Ask("inventory", {}, [] {
      const Claim wait = waitgraph::CallService("stranger", "request-1");
      Linger();
    });
  });
}

SCENARIO(named_lock_over_a_call) {
  const FileLock order("order:42");
  Ask("inventory", {}, [] {});
}

SCENARIO(mutex_over_a_call) {
  static std::mutex cart_mu;
  const std::lock_guard lock(cart_mu);
  const Claim wait = waitgraph::CallService("inventory", "request-1");
}

SCENARIO(classes_in_both_orders) {
  { const Service orders(order_before_stock); }
  const Service inventory(stock_before_order);
}

SCENARIO(classes_in_both_orders_through_calls) {
  { const Service inventory(stock_before_order); }
  const FileLock order("order:42");
  Ask("gateway", {},
      [] { Ask("inventory", {.id = "request-2"}, [] { const FileLock stock("stock:7"); }); });
}

SCENARIO(two_of_a_class_in_both_orders) {
  {
    const Service one([] { TakeBoth("account:1", "account:2"); });
  }
  const Service other([] { TakeBoth("account:2", "account:1"); });
}

SCENARIO(classes_with_an_excuse) {
  TakeBoth("account:9", "account:10");
  TakeBoth("account:2", "account:1");
  TakeBoth("cart:1", "user:1");
  TakeBoth("user:1", "cart:1", WAITGRAPH_LOCK_TRY);
  TakeBoth("index:1", "shard:1", WAITGRAPH_LOCK_SHARED);
  TakeBoth("shard:1", "index:1", WAITGRAPH_LOCK_SHARED);
  const FileLock gate("migration");
  order_before_stock();
  stock_before_order();
}

SCENARIO(lock_used_past_its_lease) {
  const FileLock order("order:42", {.lease_ms = 20});
  Outlast(std::chrono::milliseconds(20));
}

SCENARIO(lease_renewed_in_time) {
  const FileLock order("order:42", {.lease_ms = 30'000});
  order.Renew(60'000);
}

SCENARIO(lease_renewed_too_late) {
  const FileLock order("order:42", {.lease_ms = 20});
  Outlast(std::chrono::milliseconds(20));
  order.Renew(60'000);
}

SCENARIO(call_outlasts_the_lease) {
  const FileLock order("order:42", {.lease_ms = 30'000});
  Ask("inventory", {.deadline_ms = 60'000}, [] {});
}

SCENARIO(callee_past_a_deadline_that_it_knows) {
  Ask("inventory", {.deadline_ms = 50, .passes_deadline = true}, HoldStockSlowly);
}
SCENARIO(callee_past_a_deadline_of_its_caller) {
  Ask("inventory", {.deadline_ms = 50}, HoldStockSlowly);
}
SCENARIO(callee_within_the_deadline) { Ask("inventory", {.deadline_ms = 60'000}, HoldStockSlowly); }

// Every thread takes two of a few locks, in order, and now and then keeps them for a while.
SCENARIO(heavy_lock_traffic) {
  const auto trade = [] {
    auto seed = static_cast<unsigned>(gettid());
    for (int i = 0; i < 1500; ++i) {
      const int first = rand_r(&seed) % 4;
      const int second = first + 1 + rand_r(&seed) % 3;
      const FileLock outer("account:" + std::to_string(first));
      const FileLock inner("account:" + std::to_string(second));
      if (i % 500 == 250) std::this_thread::sleep_for(std::chrono::milliseconds(200));
    }
  };
  const auto serve = [&] { RunTogether({{"one", trade}, {"two", trade}}); };
  const Service other(serve);
  serve();
}

// Leaves one of each kind of annotated record in the ledger, and deadlocks.
SCENARIO(every_record) {
  const waitgraph::Lifecycle service("service");
  const waitgraph::TeardownStep flush(service, "flush");
  const waitgraph::Task task("checkout");
  service.Close();
  service.Queued("late");
  waitgraph_task_resume(&task);
  const Claim order = waitgraph::HoldNamedLock("order:42");
  waitgraph::CallService("inventory", "request-1").End();
  const Claim again = waitgraph::WaitForNamedLock("order:42");
  waitgraph_task_suspend(&task);
  for (;;) Pause();
}

SCENARIO(hostile_names) {
  const char* const hostile =
      "</pre><img src=x onerror=alert(1)>\"'\\\n\x1b[2J\xff[a](1){0}%VIEWS%";
  static std::mutex mu;
  NameThread("<script>x\n\xc0");
  waitgraph::SetName(&mu, hostile);
  const waitgraph::Lifecycle object(hostile);
  const waitgraph::WorkScope scope(object, hostile);
  const std::lock_guard once(mu);
  const std::lock_guard again(mu);
}
