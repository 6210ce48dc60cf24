#include "libwaitgraph/process/thread_files.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "libwaitgraph/process/procfs.h"
#include "tests/support/harness.h"

namespace waitgraph::test {
namespace {

TEST(ThreadFiles, ThatAreKeptOpenShowEachChangeAndTheThreadsEnd) {
  std::atomic<pid_t> tid = 0;
  std::atomic<bool> may_end = false;
  std::thread sleeper([&] {
    tid = gettid();
    may_end.wait(false);
  });
  ThreadFiles files(8);
  const auto read = [&] { return files.ReadThread(getpid(), tid); };
  EXPECT_TRUE(Eventually([&] {
    const std::optional<ThreadFacts> thread = read();
    return thread && thread->call && thread->call->number == SYS_futex;
  }));
  pthread_setname_np(sleeper.native_handle(), "renamed");
  EXPECT_EQ(read().value_or(ThreadFacts()).name, "renamed");
  may_end = true;
  may_end.notify_one();
  sleeper.join();
  EXPECT_TRUE(Eventually([&] { return !read() && MeansGone(errno); }));
}

}  // namespace
}  // namespace waitgraph::test
