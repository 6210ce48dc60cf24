// The command line of both echo programs: `serve PORT` until SIGTERM, or `call PORT COUNT`.
#pragma once

#include <atomic>
#include <csignal>
#include <cstdio>
#include <functional>
#include <string>
#include <thread>
#include <vector>

// `serve` calls its second argument, which returns when it is time to stop. `call` runs on several
// threads, and returns how many of its requests were answered rightly.
inline int EchoMain(const std::vector<std::string>& words,
                    void (*serve)(const std::string& address, const std::function<void()>& run),
                    int (*call)(const std::string& address, int count)) {
  if (words.size() == 2 && words[0] == "serve") {
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &stop, nullptr);
    serve("127.0.0.1:" + words[1], [&] {
      int signal = 0;
      sigwait(&stop, &signal);
    });
    return 0;
  }
  if (words.size() != 3 || words[0] != "call") {
    std::fputs("give either `serve PORT` or `call PORT COUNT`\n", stderr);
    return 2;
  }
  constexpr int kClients = 4;
  const int count = std::stoi(words[2]);
  std::atomic<int> answered = 0;
  std::vector<std::jthread> clients(kClients);
  for (std::jthread& client : clients)
    client = std::jthread([&] { answered += call("127.0.0.1:" + words[1], count); });
  clients.clear();
  std::printf("%d answers\n", answered.load());
  return answered == kClients * count ? 0 : 1;
}
