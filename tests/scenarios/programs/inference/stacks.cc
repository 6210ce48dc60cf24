// One site that threads reach by different calls.
#include <unistd.h>

#include "tests/scenarios/programs/scenario.h"

std::mutex bin_mu;
std::mutex stream_mu;
std::mutex child_mu;
std::mutex clock_mu;

namespace {

// Deeper than the few words that a site has of its callers.
template <int kDepth>
VISIBLE void AddChild() {
  if constexpr (kDepth > 0) {
    AddChild<kDepth - 1>();
  } else {
    const std::lock_guard bin(bin_mu);
    const std::lock_guard child(child_mu);
  }
}

// These two have frames of one size.
VISIBLE void Startup() {
  const std::lock_guard lock(clock_mu);
  AddChild<10>();
}
VISIBLE void OnTypeFound() {
  const std::lock_guard lock(stream_mu);
  AddChild<10>();
}

VISIBLE void Teardown() {
  const std::lock_guard child(child_mu);
  const std::lock_guard stream(stream_mu);
}

void InvertAfter(void (*first)()) {
  Meeting found(2);
  RunTogether({{"streamer",
                [&] {
                  first();
                  OnTypeFound();
                  found.Arrive();
                }},
               {"closer", [&] {
                  found.Arrive();
                  Teardown();
                }}});
}

}  // namespace

SCENARIO(site_first_reached_by_main) {
  Startup();
  InvertAfter([] {});
}

SCENARIO(site_first_reached_by_exited_threads) {
  for (int i = 0; i < 100; ++i) RunTogether({{"starter", Startup}});
  InvertAfter([] {});
}

SCENARIO(site_first_reached_by_same_thread) { InvertAfter(Startup); }

SCENARIO(holder_keeps_running) {
  std::thread([] {
    const std::lock_guard lock(clock_mu);
    Say("ready");
    for (;;) asm volatile("");
  }).detach();
  AwaitTest();
  _exit(0);
}
