// Two Boost.Asio coroutines move money between accounts that have async locks. Taken in opposite
// orders, those deadlock with no thread blocked: the loop just idles.
//
//   asio_tasks broken|fixed
#include <waitgraph/annotations.h>

#include <cstdio>
#include <string_view>
#include <utility>
// Boost 1.74 needs <utility> first.
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>

namespace asio = boost::asio;

// For one thread. Its waiters sleep on a timer that only Unlock ends.
class AsyncMutex {
 public:
  AsyncMutex(asio::io_context& context, const char* name)
      : released_(context, asio::steady_timer::time_point::max()) {
    waitgraph::SetName(this, name);
  }

  asio::awaitable<void> Lock(const waitgraph::Task& task) {
    const waitgraph::Claim wait = waitgraph::WaitForAsyncLock(this);
    while (is_locked_) {
      // Asio's coroutines await only their own types, so a scope marks the suspension.
      const waitgraph::SuspendScope suspend(task);
      boost::system::error_code cancelled;
      co_await released_.async_wait(asio::redirect_error(asio::use_awaitable, cancelled));
    }
    is_locked_ = true;
    hold_ = waitgraph::HoldAsyncLock(this);
  }

  void Unlock() {
    hold_.End();
    is_locked_ = false;
    released_.cancel();
  }

 private:
  asio::steady_timer released_;
  bool is_locked_ = false;
  waitgraph::Claim hold_;
};

struct Bank {
  asio::io_context context;
  waitgraph::Executor io{"io"};
  AsyncMutex checking{context, "checking"};
  AsyncMutex savings{context, "savings"};
};

asio::awaitable<void> Transfer(Bank& bank, const char* name, AsyncMutex& first,
                               AsyncMutex& second) {
  const waitgraph::Task task(name, bank.io);
  const waitgraph::TaskScope run(task);
  co_await first.Lock(task);
  {
    const waitgraph::SuspendScope suspend(task);
    co_await asio::post(bank.context, asio::use_awaitable);  // Stands for reading a balance.
  }
  co_await second.Lock(task);
  second.Unlock();
  first.Unlock();
  std::printf("%s done\n", name);
}

int main(int argc, char** argv) {
  const std::string_view mode = argc == 2 ? argv[1] : "";
  if (mode != "broken" && mode != "fixed") {
    std::fputs("usage: asio_tasks broken|fixed\n", stderr);
    return 2;
  }
  Bank bank;
  asio::co_spawn(bank.context, Transfer(bank, "save", bank.checking, bank.savings), asio::detached);
  asio::co_spawn(bank.context,
                 mode == "broken" ? Transfer(bank, "spend", bank.savings, bank.checking)
                                  : Transfer(bank, "spend", bank.checking, bank.savings),
                 asio::detached);
  const waitgraph::ServeScope serve(bank.io);
  bank.context.run();
}
