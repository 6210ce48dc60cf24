// waitgraph as a library: what `attach` and `show` do, for test harnesses and watchdogs. C++17.
#ifndef WAITGRAPH_WAITGRAPH_H_
#define WAITGRAPH_WAITGRAPH_H_

#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#pragma GCC visibility push(default)

namespace waitgraph {

// Its message says what is wrong, and what to try.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// An analysed report. Copies share it, and any thread may read it. Its functions throw Error.
class Diagnosis {
 public:
  // The fields of the same names in the saved report.
  struct Finding {
    std::string kind;
    std::string severity;
    std::string confidence;
    std::string summary;
    std::string fingerprint;
  };

  // Reads other processes, and leaves them running.
  static Diagnosis Attach(const std::vector<int>& pids);

  // Reads saved reports or core files. Several are merged.
  static Diagnosis Open(const std::vector<std::string>& paths);

  // The errors and the warnings.
  std::vector<Finding> findings() const;

  // What is worth a look, on thinner evidence.
  std::vector<Finding> hints() const;

  // What could not be seen, a sentence each.
  std::vector<std::string> blind_spots() const;

  // As "text", "json", "dot", "svg", "html" or "sarif". Each has the hints, as a file would.
  std::string Render(const std::string& format) const;

 private:
  struct Contents;

  explicit Diagnosis(std::shared_ptr<const Contents> contents);

  std::shared_ptr<const Contents> contents_;
};

}  // namespace waitgraph

#pragma GCC visibility pop

#endif  // WAITGRAPH_WAITGRAPH_H_
