#pragma once

#include <cuda.h>

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/word.hpp"

namespace gcache {

// The parsed JIT options of a driver call. Some are for the compiler, and others say where its log
// goes.
//
// The object points into the program's `values` array and log buffer, and writes results there as
// the driver would. Both must still be valid whenever it does. Not thread-safe.
class DriverOptions {
 public:
  using Settings = std::vector<std::pair<CUjit_option, Word>>;

  DriverOptions() = default;
  DriverOptions(unsigned count, const CUjit_option* names, void** values);

  // Returns why a compile with these options has to be left to the driver, or an empty string if it
  // can be cached.
  [[nodiscard]] const std::string& problem() const { return problem_; }
  // Returns the options that can change the generated code.
  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] bool is_verbose() const { return is_verbose_; }

  // Returns the size of the program's info log buffer, or 0 if there is none.
  [[nodiscard]] std::size_t log_room() const { return log_room_; }
  // Points the program's CU_JIT_INFO_LOG_BUFFER option at `buffer`, which must have log_room()
  // bytes. Passing null restores the program's own buffer.
  void redirect_log(char* buffer) const;
  // Writes `log` to the program's buffer as the driver does: it is truncated to fit, and its size
  // is stored in the size option.
  void write_log(std::string_view log) const;
  void write_wall_time(float milliseconds) const;
  // Restores the sizes of the log buffers, which a driver call overwrites, so that the options can
  // be used for another call.
  void restore_sizes() const;

 private:
  std::vector<std::pair<Word*, Word>> sizes_;
  std::string problem_;
  Settings settings_;
  bool is_verbose_ = false;
  Word* log_address_ = nullptr;
  Word* log_size_ = nullptr;
  Word* wall_time_ = nullptr;
  char* log_ = nullptr;
  std::size_t log_room_ = 0;
};

// Appends `messages` to `log` as the driver does, with a newline between the messages of different
// tools and none at the end.
void append_to_log(std::string& log, std::string_view messages);

}  // namespace gcache
