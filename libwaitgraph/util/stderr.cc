#include "libwaitgraph/util/stderr.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include <climits>
#include <condition_variable>
#include <csignal>
#include <mutex>
#include <string>

#include "libwaitgraph/util/file.h"

namespace waitgraph {
namespace {

// O_NONBLOCK would change the stream for the program too, and room that poll reports may be gone by
// the time of the write. So a thread does the blocking, for as long as there is something to write.
class Backlog {
 public:
  // Returns false if there is no thread to be had.
  bool Add(std::string_view text) {
    // Usually long enough for the text to be out before whatever it announces.
    constexpr auto kPatience = std::chrono::milliseconds(250);
    std::unique_lock lock(mu_);
    const bool was_empty = text_.empty();
    text_ += text;
    if (!was_empty) return true;
    if (!StartWriter()) {
      text_.clear();
      return false;
    }
    shrunk_.wait_for(lock, kPatience, [&] { return text_.empty(); });
    return true;
  }

  bool Await() {
    std::unique_lock lock(mu_);
    while (!text_.empty()) {
      const size_t size = text_.size();
      if (!shrunk_.wait_for(lock, std::chrono::seconds(1), [&] { return text_.size() != size; }))
        return false;
    }
    return true;
  }

 private:
  bool StartWriter() {
    // It must take no signal that is meant to be passed on.
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const auto write = [](void* backlog) -> void* {
      static_cast<Backlog*>(backlog)->WriteUntilEmpty();
      return nullptr;
    };
    pthread_t writer{};
    const bool has_started = pthread_create(&writer, nullptr, write, this) == 0;
    if (has_started) pthread_detach(writer);
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    return has_started;
  }

  void WriteUntilEmpty() {
    // The monitor of a preload may let go of stderr meanwhile.
    const UniqueFd copy(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
    std::unique_lock lock(mu_);
    while (!text_.empty()) {
      char piece[PIPE_BUF];
      const size_t size = text_.copy(piece, sizeof(piece));
      lock.unlock();
      WriteAll(copy ? copy.get() : STDERR_FILENO, {piece, size});
      lock.lock();
      text_.erase(0, size);
      shrunk_.notify_all();
    }
  }

  std::mutex mu_;
  std::condition_variable shrunk_;
  std::string text_;
};

// Never freed, since its thread may outlast main.
Backlog* backlog = nullptr;

bool IsStderrAFile() {
  struct stat info {};
  return fstat(STDERR_FILENO, &info) == 0 && S_ISREG(info.st_mode);
}

}  // namespace

void WriteToStderr(std::string_view text) {
  if (backlog == nullptr || !backlog->Add(text)) WriteAll(STDERR_FILENO, text);
}

void StopBlockingOnStderr() {
  if (backlog == nullptr && !IsStderrAFile()) backlog = new Backlog;
}

bool AwaitStderr() { return backlog == nullptr || backlog->Await(); }

}  // namespace waitgraph
