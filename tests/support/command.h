// Real processes for tests.
#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

namespace waitgraph::test {

using Words = std::vector<std::string>;

// Polls until `condition` holds. Returns false only after far longer than anything should take.
bool Eventually(const std::function<bool()>& condition);

// A new folder for the running test, which is removed when the test program ends.
const std::string& Scratch();

std::string Contents(const std::string& path);
void Save(const std::string& path, const std::string& contents);

struct Result {
  int status = 0;  // The exit status, or the negated signal.
  std::string out;
  std::string err;
};

// Runs in Scratch(), in a process group of its own that is killed at the end.
class Command {
 public:
  explicit Command(const Words& words);
  ~Command();
  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;

  pid_t pid() const { return pid_; }
  std::string id() const { return std::to_string(pid_); }
  std::string out() const { return Contents(log_ + ".out"); }
  std::string err() const { return Contents(log_ + ".err"); }

  // Waits until the text is on stdout or stderr.
  bool Prints(const std::string& text) const;

  // Writes to its stdin.
  void Send(const std::string& text) const;

  bool IsRunning() const;

  // Closes its stdin and waits for it.
  Result Finish();

 private:
  pid_t pid_ = 0;
  int input_ = -1;
  std::string log_;
};

inline Result Execute(const Words& words) { return Command(words).Finish(); }
inline Result Shell(const std::string& script) { return Execute({"sh", "-c", script}); }

}  // namespace waitgraph::test
