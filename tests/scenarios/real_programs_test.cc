// Programs from Debian give their native results, and no finding.
#include <sys/syscall.h>

#include "tests/support/harness.h"

namespace waitgraph::test {
namespace {

void ExpectNativeResult(const Words& command) {
  const Result native = Execute(command);
  ASSERT_EQ(native.status, 0) << native.err;
  const Outcome watched = Watch(command);
  EXPECT_THAT(watched.kinds, IsEmpty()) << watched.err;
  EXPECT_EQ(watched.status, 0);
  EXPECT_FALSE(native.out.empty());
  EXPECT_TRUE(watched.out == native.out);
}

TEST(RealPrograms, Compressors) {
  Shell("seq 1500000 > numbers");
  ExpectNativeResult({"pigz", "-p", "4", "-c", "numbers"});
}

TEST(RealPrograms, ThreadedPython) {
  ExpectNativeResult({"/usr/bin/python3", "-c", R"(
import concurrent.futures, threading
lock, total = threading.Lock(), 0
def add(n):
    global total
    with lock:
        total += sum(range(n))
with concurrent.futures.ThreadPoolExecutor(8) as pool:
    list(pool.map(add, range(3000)))
print(total))"});
}

TEST(RealPrograms, AttachDrawsAPreloadedMemcached) {
  const Command server(Preloaded() + Words{"memcached", "-u", "root", "-l", "127.0.0.1", "-p",
                                           FreePort(), "-t", "4"});
  ASSERT_TRUE(AwaitThreadsIn(server.pid(), SYS_epoll_wait, 5));
  const Outcome outcome = Attach({server.id(), "-o", "graph.dot"});
  ExpectReport(outcome, {.mentions = {"epoll_wait", "condition variable"}});
  EXPECT_TRUE(outcome.report.snapshot.processes.rows.at(0).has_ledger);
  EXPECT_THAT(Execute({"dot", "-Tsvg", "graph.dot"}).out, HasSubstr("4 threads"));
  EXPECT_TRUE(server.IsRunning());
}

}  // namespace
}  // namespace waitgraph::test
