#pragma once

#include <cuda.h>

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/any_function.hpp"

namespace gcache {

// The JIT options of a call to the driver. Some are for the compiler; others say where its log
// goes.
class DriverOptions {
 public:
  using Settings = std::vector<std::pair<CUjit_option, Word>>;

  DriverOptions() = default;
  DriverOptions(Word count, Word names, Word values);

  // Why a compile with these has to be left to the driver; empty if it need not.
  [[nodiscard]] const std::string& obstacle() const { return obstacle_; }
  // Those that can change the code.
  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] bool is_verbose() const { return is_verbose_; }

  // Of the buffer for the log of information; 0 if there is none.
  [[nodiscard]] std::size_t log_room() const { return log_room_; }
  // Makes the program's options name another buffer of that size, or with null its own again.
  void redirect_log(char* buffer) const;
  // As the driver does: cut to fit, with the size beside it.
  void write_log(std::string_view log) const;
  void write_wall_time(float milliseconds) const;
  // A call overwrites the sizes of the buffers. This readies the options for another.
  void restore_sizes() const;

 private:
  std::vector<std::pair<Word*, Word>> sizes_;
  std::string obstacle_;
  Settings settings_;
  bool is_verbose_ = false;
  Word* log_address_ = nullptr;
  Word* log_size_ = nullptr;
  Word* wall_time_ = nullptr;
  char* log_ = nullptr;
  std::size_t log_room_ = 0;
};

// The driver parts the messages of its tools with a line end, and leaves none at the end.
void append_to_log(std::string& log, std::string_view messages);

}  // namespace gcache
