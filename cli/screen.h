// The terminal of `attach --watch`, which is put back as it was however the view ends.
#pragma once

#include <termios.h>

#include <chrono>
#include <optional>

#include "libwaitgraph/model/report.h"
#include "libwaitgraph/util/file.h"

namespace waitgraph::cli {

class Screen {
 public:
  Screen();
  ~Screen();
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;

  // Where stdout is no terminal, one table follows another. Returns false if it is closed.
  bool Draw(const Report& report) const;

  // Returns false as soon as the user presses q or sends a signal to quit.
  bool Pause(std::chrono::milliseconds duration) const;

 private:
  bool is_terminal_;
  std::optional<termios> keyboard_;
  UniqueFd signals_;
};

}  // namespace waitgraph::cli
