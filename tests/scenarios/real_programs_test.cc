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
  ExpectNativeResult({"pbzip2", "-p4", "-c", "numbers"});
  ExpectNativeResult({"zstd", "-T2", "-B1M", "-c", "numbers"});
  ExpectNativeResult({"xz", "-T2", "-0", "-c", "numbers"});
}

TEST(RealPrograms, RocksDb) {
  const Outcome outcome =
      Watch({"db_bench", "--db=db", "--benchmarks=fillrandom,readwhilewriting,compact",
             "--num=20000", "--threads=3", "--write_buffer_size=200000"});
  ExpectReport(outcome, {.mentions = {"readwhilewriting"}});
  EXPECT_EQ(outcome.status, 0);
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

TEST(RealPrograms, Node) {
  ExpectNativeResult({"node", "-e", R"(
const { Worker } = require("worker_threads");
const hash = require("util").promisify(require("crypto").pbkdf2);
const work = (n) => new Promise((done) =>
  new Worker(`require("worker_threads").parentPort.postMessage(${n} * ${n})`, { eval: true }).on("message", done));
Promise.all([1, 2, 3, 4].flatMap((n) => [work(n), hash("a", "b", n * 9999, 4, "sha1")])).then(console.log))"});
}

TEST(RealPrograms, Java) {
  Save("Sum.java", R"(
import java.util.concurrent.*;
import java.util.stream.*;
class Sum {
  public static void main(String[] arguments) throws Exception {
    ExecutorService pool = Executors.newFixedThreadPool(4);
    long total = 0;
    for (int round = 0; round < 200; ++round) {
      total += pool.submit(() -> IntStream.range(0, 20000).parallel().mapToObj(Integer::toString).count()).get();
      if (round % 50 == 0) System.gc();
    }
    pool.shutdown();
    System.out.println(total);
  }
})");
  ExpectNativeResult({"java", "Sum.java"});
}

TEST(RealPrograms, AParallelBuild) {
  Save("CMakeLists.txt",
       "cmake_minimum_required(VERSION 3.25)\nproject(parts C)\nfile(GLOB parts "
       "*.c)\nadd_executable(whole ${parts})\n");
  Shell(
      "for i in $(seq 20); do echo \"int part$i;\" > part$i.c; done; echo 'int main() { return 0; "
      "}' > main.c");
  ExpectNativeResult({"sh", "-ec",
                      "rm -rf out; (cmake -B out -G Ninja; cmake --build out --parallel 4) > log; "
                      "out/whole; cksum out/whole"});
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
