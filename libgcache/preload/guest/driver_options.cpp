#include "preload/guest/driver_options.hpp"

#include <algorithm>
#include <cstring>

namespace gcache {
namespace {

// Matches CU_JIT_POSITION_INDEPENDENT_CODE to CU_JIT_SPLIT_COMPILE. We use their numbers because
// older headers lack the later names.
bool is_recent_setting(int option) { return option >= 30 && option <= 34; }

// Each of these options shows in the flags that the driver passes to its compiler, so we can
// reproduce it. Others, such as CU_JIT_FAST_COMPILE, change the code without showing there.
bool is_setting(CUjit_option option) {
  return option == CU_JIT_MAX_REGISTERS || option == CU_JIT_OPTIMIZATION_LEVEL ||
         option == CU_JIT_TARGET_FROM_CUCONTEXT || option == CU_JIT_TARGET ||
         option == CU_JIT_GENERATE_DEBUG_INFO || option == CU_JIT_GENERATE_LINE_INFO ||
         option == CU_JIT_CACHE_MODE || is_recent_setting(option);
}

bool leaves_code_alone(CUjit_option option) {
  return option == CU_JIT_ERROR_LOG_BUFFER || option == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES ||
         option == CU_JIT_FALLBACK_STRATEGY;
}

}  // namespace

DriverOptions::DriverOptions(unsigned count, const CUjit_option* names, void** values) {
  if (count > 0 && (names == nullptr || values == nullptr)) {
    problem_ = "its options are null";
    return;
  }
  for (unsigned i = 0; i < count; ++i) {
    const CUjit_option option = names[i];
    Word& value = reinterpret_cast<Word*>(values)[i];
    if (option == CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES ||
        option == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES) {
      sizes_.emplace_back(&value, value);
    }
    if (option == CU_JIT_INFO_LOG_BUFFER) {
      log_address_ = &value;
      log_ = from_word<char*>(value);
    } else if (option == CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES) {
      log_size_ = &value;
    } else if (option == CU_JIT_WALL_TIME) {
      wall_time_ = &value;
    } else if (option == CU_JIT_LOG_VERBOSE) {
      is_verbose_ = from_word<int>(value) != 0;
    } else if (is_setting(option)) {
      // CU_JIT_TARGET_FROM_CUCONTEXT takes no value, so its slot may hold garbage.
      settings_.emplace_back(
          option, option == CU_JIT_TARGET_FROM_CUCONTEXT ? 0 : from_word<unsigned>(value));
    } else if (!leaves_code_alone(option)) {
      problem_ = "it has the CUjit_option " + std::to_string(option);
    }
  }
  if (log_ != nullptr && log_size_ != nullptr) log_room_ = from_word<unsigned>(*log_size_);
}

void DriverOptions::redirect_log(char* buffer) const {
  if (log_room_ > 0) *log_address_ = to_word(buffer != nullptr ? buffer : log_);
}

void DriverOptions::write_log(std::string_view log) const {
  if (log_room_ == 0) return;
  log_[log.copy(log_, log_room_ - 1)] = '\0';
  *log_size_ = std::min(log.size(), log_room_);
}

void DriverOptions::write_wall_time(float milliseconds) const {
  if (wall_time_ != nullptr) std::memcpy(wall_time_, &milliseconds, sizeof milliseconds);
}

void DriverOptions::restore_sizes() const {
  for (const auto& [destination, size] : sizes_) *destination = size;
}

void append_to_log(std::string& log, std::string_view messages) {
  messages = messages.substr(0, messages.find('\0'));
  if (messages.starts_with('\n')) messages.remove_prefix(1);
  if (messages.ends_with('\n')) messages.remove_suffix(1);
  if (!log.empty() && !messages.empty()) log += '\n';
  log += messages;
}

}  // namespace gcache
