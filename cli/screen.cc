#include "cli/screen.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "cli/own_process.h"
#include "libwaitgraph/report/table.h"

namespace waitgraph::cli {
namespace {

constexpr std::string_view kEnterOwnScreen = "\x1b[?1049h\x1b[?25l";
constexpr std::string_view kLeaveOwnScreen = "\x1b[?25h\x1b[?1049l";
constexpr std::string_view kHome = "\x1b[H";
constexpr std::string_view kEndLine = "\x1b[K\n";
constexpr std::string_view kClearRest = "\x1b[J";
constexpr size_t kUnlimited = 1'000'000;

}  // namespace

Screen::Screen() : is_terminal_(isatty(STDOUT_FILENO) == 1) {
  const sigset_t quitting = BlockQuitSignals();
  signals_ = UniqueFd(signalfd(-1, &quitting, SFD_CLOEXEC));
  if (!is_terminal_) return;
  if (termios modes{}; tcgetattr(STDIN_FILENO, &modes) == 0) {
    keyboard_ = modes;
    modes.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO);
    tcsetattr(STDIN_FILENO, TCSANOW, &modes);
  }
  WriteAll(STDOUT_FILENO, kEnterOwnScreen);
}

Screen::~Screen() {
  if (is_terminal_) WriteAll(STDOUT_FILENO, kLeaveOwnScreen);
  if (keyboard_) tcsetattr(STDIN_FILENO, TCSANOW, &*keyboard_);
}

bool Screen::Draw(const Report& report) const {
  if (!is_terminal_) {
    return WriteAll(
        STDOUT_FILENO,
        fmt::format("{}\n\n", fmt::join(RenderTable(report, kUnlimited, kUnlimited), "\n")));
  }
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_row < 2 || size.ws_col < 2)
    size = {.ws_row = 24, .ws_col = 80};
  const std::vector<std::string> lines = RenderTable(report, size.ws_col - 1U, size.ws_row - 1U);
  return WriteAll(STDOUT_FILENO, fmt::format("{}{}{}{}q quits", kHome, fmt::join(lines, kEndLine),
                                             kEndLine, kClearRest));
}

bool Screen::Pause(std::chrono::milliseconds duration) const {
  std::array<pollfd, 2> inputs{
      {{signals_.get(), POLLIN, 0}, {keyboard_ ? STDIN_FILENO : -1, POLLIN, 0}}};
  poll(inputs.data(), inputs.size(), static_cast<int>(duration.count()));
  char key = '\0';
  const bool has_quit = inputs[1].revents != 0 && (read(STDIN_FILENO, &key, 1) <= 0 || key == 'q');
  return inputs[0].revents == 0 && !has_quit;
}

}  // namespace waitgraph::cli
