#include "cli/console.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <format>
#include <system_error>

#include "render/grid.h"
#include "whyvec/error.h"

namespace whyvec::cli {
namespace {

volatile std::sig_atomic_t interrupted = 0;

void check_output(bool written) {
  if (!written) throw Error(ErrorCode::kIo, "cannot write the output: " + std::generic_category().message(errno));
}

void write_error(std::string_view text) { static_cast<void>(std::fwrite(text.data(), 1, text.size(), stderr)); }

}  // namespace

Console::Console(const Arguments& args) : json_(args.json), flags_(args.flags) {
  winsize size{};
  if (::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col >= 40) width_ = size.ws_col;
}

void Console::print(std::string_view text) {
  clear_bar();
  check_output(std::fwrite(text.data(), 1, text.size(), stdout) == text.size());
}

void Console::warn(std::string_view message) {
  std::string text = render::printable(message);
  for (const auto& [name, flag] : flags_) {
    for (std::size_t at = 0; (at = text.find('`' + name, at)) != std::string::npos; ++at) {
      const std::size_t after = at + 1 + name.size();
      const std::size_t end = text.find('`', after);
      if (end == after) {
        text.replace(at, end + 1 - at, flag);
      } else if (end != std::string::npos && text[after] == '=') {
        text.replace(at, end + 1 - at, flag + ' ' + text.substr(after + 1, end - after - 1));
      }
    }
  }
  clear_bar();
  write_error(std::format("whyvec: {}\n", text));
}

void Console::finish() {
  clear_bar();
  check_output(std::fflush(stdout) == 0);
}

Progress Console::progress() {
  struct sigaction action{};
  action.sa_handler = [](int /*signal*/) { interrupted = 1; };
  action.sa_flags = static_cast<int>(SA_RESETHAND);
  ::sigaction(SIGINT, &action, nullptr);
  return [this, on_terminal = ::isatty(STDERR_FILENO) != 0](std::string_view stage, std::uint64_t done,
                                                            std::uint64_t total) {
    if (stage.starts_with("resuming")) {
      warn(stage);
    } else if (on_terminal) {
      draw_bar(stage, done, total);
    }
    return interrupted == 0;
  };
}

void Console::draw_bar(std::string_view stage, std::uint64_t done, std::uint64_t total) {
  const auto now = std::chrono::steady_clock::now();
  if (stage == stage_ && done != total && now - drawn_ < std::chrono::milliseconds(100)) return;
  stage_ = stage;
  drawn_ = now;
  constexpr std::uint64_t kCells = 30;
  const std::uint64_t filled = total == 0 ? 0 : std::min(done, total) * kCells / total;
  write_error(total == 0 ? std::format("\r\x1B[K{:<26}{}", stage, done)
                         : std::format("\r\x1B[K{:<26}{:█<{}}{:░<{}} {:3}%", stage, "", filled, "", kCells - filled,
                                       100 * done / total));
}

void Console::clear_bar() {
  if (!stage_.empty()) write_error("\r\x1B[K");
  stage_.clear();
}

ReadOptions Console::with_warnings(ReadOptions options) {
  options.notice = [this](const std::string& message) { warn(message); };
  return options;
}

}  // namespace whyvec::cli
