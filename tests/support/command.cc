#include "tests/support/command.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <map>
#include <thread>

#include "libwaitgraph/util/file.h"

namespace waitgraph::test {
namespace {

class Folder {
 public:
  Folder() {
    // Some tests run a program as another user.
    EXPECT_TRUE(mkdtemp(path_.data()) != nullptr && chmod(path_.c_str(), 0755) == 0);
  }
  ~Folder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }
  const std::string& path() const { return path_; }

 private:
  std::string path_ = std::filesystem::temp_directory_path() / "waitgraph-test-XXXXXX";
};

[[noreturn]] void Become(const Words& words, int input, const std::string& log) {
  setpgid(0, 0);
  dup2(input, STDIN_FILENO);
  dup2(open((log + ".out").c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644),
       STDOUT_FILENO);
  dup2(open((log + ".err").c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644),
       STDERR_FILENO);
  close_range(STDERR_FILENO + 1, ~0U, 0);
  // A shell ignores some signals in its background jobs, and that would be inherited.
  for (int signal = 1; signal < SIGRTMIN; ++signal) std::signal(signal, SIG_DFL);
  rlimit cores{};
  getrlimit(RLIMIT_CORE, &cores);
  cores.rlim_cur = 0;
  setrlimit(RLIMIT_CORE, &cores);
  std::vector<char*> arguments;
  for (const std::string& word : words) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  if (chdir(Scratch().c_str()) == 0) execvp(arguments.front(), arguments.data());
  _exit(99);
}

}  // namespace

bool Eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(60);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return true;
}

const std::string& Scratch() {
  static std::map<const void*, Folder> folders;
  return folders[testing::UnitTest::GetInstance()->current_test_info()].path();
}

std::string Contents(const std::string& path) {
  return ReadFile(std::filesystem::path(Scratch()) / path).value_or("");
}

void Save(const std::string& path, const std::string& contents) {
  std::ofstream(std::filesystem::path(Scratch()) / path, std::ios::binary) << contents;
}

Command::Command(const Words& words) {
  static int count = 0;
  log_ = Scratch() + "/command-" + std::to_string(++count);
  std::array<int, 2> ends{};
  EXPECT_EQ(pipe2(ends.data(), O_CLOEXEC), 0);
  pid_ = fork();
  if (pid_ == 0) Become(words, ends[0], log_);
  setpgid(pid_, pid_);
  close(ends[0]);
  input_ = ends[1];
}

// The process is reaped only here, so that its id cannot pass to another group before.
Command::~Command() {
  if (input_ >= 0) close(input_);
  if (pid_ <= 0) return;
  kill(-pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

bool Command::Prints(const std::string& text) const {
  const auto has_text = [&] { return (out() + err()).find(text) != std::string::npos; };
  Eventually([&] { return has_text() || !IsRunning(); });
  return has_text();
}

void Command::Send(const std::string& text) const { EXPECT_TRUE(WriteAll(input_, text)); }

bool Command::IsRunning() const {
  siginfo_t exit{};
  return waitid(P_PID, static_cast<id_t>(pid_), &exit, WEXITED | WNOHANG | WNOWAIT) == 0 &&
         exit.si_pid == 0;
}

Result Command::Finish() {
  if (input_ >= 0) close(std::exchange(input_, -1));
  if (!Eventually([&] { return !IsRunning(); })) {
    ADD_FAILURE() << "still running:\n" << err();
    kill(pid_, SIGKILL);
  }
  siginfo_t exit{};
  waitid(P_PID, static_cast<id_t>(pid_), &exit, WEXITED | WNOWAIT);
  return {exit.si_code == CLD_EXITED ? exit.si_status : -exit.si_status, out(), err()};
}

}  // namespace waitgraph::test
