#include "terminal.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <mutex>
#include <utility>

#include "base/atomic_file.hpp"
#include "base/environment.hpp"
#include "base/errors.hpp"
#include "base/text.hpp"
#include "remote/url.hpp"

namespace gcache::cli {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr std::string_view erase_line = "\r\033[K";
constexpr std::uint64_t progress_width = 30;
constexpr std::size_t columns_off_terminal = 132;

struct Screen {
  std::mutex mutex;
  FILE* results = stdout;
  bool bar_shown = false;
  Clock::time_point next_bar = Clock::now() + 200ms;
  std::vector<std::string> args;
};

Screen& screen() {
  static Screen state;
  return state;
}

bool is_terminal(FILE* stream) { return isatty(fileno(stream)) != 0 && get_env("TERM") != "dumb"; }

std::string paint_for(FILE* stream, const std::string& text, Colour colour) {
  if (!is_terminal(stream) || get_env("NO_COLOR")) return text;
  return "\033[" + std::to_string(static_cast<int>(colour)) + "m" + text + "\033[0m";
}

bool put(FILE* stream, std::string_view text) {
  return std::fwrite(text.data(), 1, text.size(), stream) == text.size() &&
         std::fflush(stream) == 0;
}

bool put_without_bar(FILE* stream, std::string_view text) {
  const std::lock_guard guard(screen().mutex);
  if (std::exchange(screen().bar_shown, false)) put(stderr, erase_line);
  return text.empty() || put(stream, text);
}

}  // namespace

void print(std::string_view text) {
  if (!put_without_bar(screen().results, text)) throw_errno("write", "to standard output");
}

void reserve_output_for(const std::string& file, bool is_binary) {
  if (descriptor_named(file) != STDOUT_FILENO) return;
  if (is_binary && isatty(STDOUT_FILENO) != 0) {
    throw_usage("standard output is a terminal, and this is binary; pipe it, or name a file");
  }
  screen().results = stderr;
}

std::size_t output_columns() {
  if (const auto columns = parse_number(get_env("COLUMNS").value_or(""))) return *columns;
  winsize size{};
  const bool known = ioctl(fileno(screen().results), TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
  return known ? size.ws_col : columns_off_terminal;
}

std::string paint(const std::string& text, Colour colour) {
  return paint_for(screen().results, text, colour);
}

void print_log(std::string_view text) {
  if (!text.empty()) put_without_bar(stderr, text);
}

void hide_secrets_of(const std::vector<std::string>& args) { screen().args = args; }

void print_error(const std::string& message) {
  print_log("gcache: " + paint_for(stderr, "error:", Colour::red) + " " +
            printable(remote::without_secrets_in(message, screen().args)) + "\n");
}

void print_warning(const std::string& message) {
  print_log("gcache: " + paint_for(stderr, "warning:", Colour::yellow) + " " +
            printable(remote::without_secrets_in(message, screen().args)) + "\n");
}

void show_progress(const char* activity, std::uint64_t done, std::uint64_t total) {
  const std::lock_guard guard(screen().mutex);
  const auto now = Clock::now();
  if (now < screen().next_bar || total == 0) return;
  screen().next_bar = now + 80ms;
  if (!is_terminal(stderr)) return;
  const std::uint64_t percent = std::min(done, total) * 100 / total;
  const std::uint64_t filled = percent * progress_width / 100;
  put(stderr, std::string(erase_line) + activity + " [" + std::string(filled, '#') +
                  std::string(progress_width - filled, '.') + "] " + std::to_string(percent) + "%");
  screen().bar_shown = true;
}

void clear_progress() { put_without_bar(stderr, ""); }

Settings terminal_settings(const char* activity) {
  screen();  // starts the wait before the first bar
  Settings settings = Settings::from_environment();
  for (const std::string& warning : std::exchange(settings.warnings, {})) print_warning(warning);
  settings.on_warning = [](const std::string& message) {
    print_warning(message + " (the compile goes on)");
  };
  settings.on_progress = [activity](std::uint64_t done, std::uint64_t total) {
    show_progress(activity, done, total);
  };
  return settings;
}

std::string entries_text(std::uint64_t count, std::uint64_t stages) {
  return counted(count, "entry", "entries") +
         (stages > 0 ? " and " + counted(stages, "stage", "stages") : "");
}

}  // namespace gcache::cli
