// A steady server's ledger stays flat. Each round does again everything that takes room in it.
#include <pthread.h>

#include <csignal>
#include <cstdio>
#include <ctime>
#include <fstream>
#include <memory>
#include <string>

#include "interpose/abi/ledger.h"
#include "tests/scenarios/programs/scenario.h"

namespace {

uint64_t LedgerBytes() {
  uint64_t bytes = 0;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    if (line.find(waitgraph::ledger::kChunkName) == std::string::npos) continue;
    bytes +=
        reinterpret_cast<waitgraph::ledger::ChunkHeader*>(std::stoull(line, nullptr, 16))->used;
  }
  return bytes;
}

std::mutex outer_mu, inner_mu;
std::atomic<pid_t> finished_tid;

void TakeBoth() {
  const std::lock_guard outer(outer_mu);
  const std::lock_guard inner(inner_mu);
}

void TakeBothAndFinish() {
  TakeBoth();
  finished_tid = gettid();
}

void AwaitFinished() {
  while (finished_tid == 0) std::this_thread::yield();
  AwaitGone(finished_tid.exchange(0));
}

void HoldMany() {
  std::vector<std::mutex> many(100);
  for (std::mutex& each : many) each.lock();
  for (std::mutex& each : many) each.unlock();
}

void FreeWhileLocked() {
  const auto doomed = std::make_unique<std::mutex>();
  doomed->lock();
}

// glibc starts a thread of its own for each expiry.
void FireTimer(timer_t timer) {
  const itimerspec at_once{.it_value = {.tv_nsec = 1}};
  timer_settime(timer, 0, &at_once, nullptr);
  AwaitFinished();
}

void Round(timer_t timer) {
  for (int i = 0; i < 100; ++i) {
    std::thread(TakeBoth).join();
    std::thread(FreeWhileLocked).join();
    std::thread(TakeBothAndFinish).detach();
    AwaitFinished();
    FireTimer(timer);
    for (int j = 0; j < 10; ++j) FreeWhileLocked();
    if (i % 5 == 0) std::thread(HoldMany).join();
  }
  Linger();  // The monitor hands back the log.
}

}  // namespace

SCENARIO(soak) {
  sigevent event{.sigev_notify = SIGEV_THREAD};
  event.sigev_notify_function = [](sigval /*unused*/) { TakeBothAndFinish(); };
  timer_t timer;
  Check(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0, "a timer");
  for (int round = 0; round < 8; ++round) Round(timer);
  const uint64_t warm = LedgerBytes();
  for (int round = 0; round < 16; ++round) Round(timer);
  const uint64_t after = LedgerBytes();
  std::printf("%lu KiB when warm, and %lu KiB after three times as long\n", warm >> 10,
              after >> 10);
  // How far the log runs ahead of the monitor varies. The smallest leak here would be 1.7 MiB.
  Check(warm > 0 && after < warm + (1 << 20), "the ledger stays flat");
}
