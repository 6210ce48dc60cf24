// What the scenario programs share. Their interleavings are forced, by means that make no call
// which waitgraph could take for synchronisation.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

// Keeps a function's frame, so that a report can be expected to name it.
#define VISIBLE __attribute__((noinline))

bool RegisterScenario(const char* name, void (*run)());

#define SCENARIO(name)                                                    \
  static void name();                                                     \
  static const bool name##_is_registered = RegisterScenario(#name, name); \
  static void name()

void NameThread(const char* name);
void Say(const char* line);
void Pause();  // Briefly, in a polling loop.

// Keeps things as they are until the monitor has judged them: any finding about them, even a mere
// suspicion, has been printed by then. Returns at once if no monitor watches.
void Linger();

// Lets a limit of the program's own pass, such as a lease.
void Outlast(std::chrono::milliseconds limit);

// Blocks until the test writes to stdin or closes it.
void AwaitTest();

// Ends the program with a message unless `condition` holds.
void Check(bool condition, const char* what);

// Waits until the thread sleeps in a futex. `tid` may still be 0.
void AwaitAsleep(const std::atomic<pid_t>& tid);
void AwaitMainAsleep();
void AwaitOthersAsleep();
void AwaitIdle(const std::atomic<pid_t>& tid);  // In a futex or in epoll_wait.
void AwaitPolling(pid_t tid);
void AwaitGone(pid_t tid);

class Meeting {
 public:
  explicit Meeting(int parties) noexcept : missing_(parties) {}
  void Arrive();

 private:
  std::atomic<int> missing_;
};

// Runs each on a thread with that name, and joins them in order.
struct Job {
  const char* name;
  std::function<void()> run;
};
void RunTogether(const std::vector<Job>& jobs);

// Two threads take `first` and `second` in opposite orders, and deadlock.
void Invert(const std::function<void()>& first, const std::function<void()>& second);

// The task queue that most code bases write for themselves. It has been idle once when built.
class Worker {
 public:
  explicit Worker(const char* name, int threads = 1);
  ~Worker();

  void Post(std::function<void()> task);

  // Runs `task` once the caller sleeps on its future.
  void Call(const std::function<void()>& task);

 private:
  void Loop();

  std::mutex mu_;
  std::condition_variable ready_;
  std::deque<std::function<void()>> tasks_;
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};
