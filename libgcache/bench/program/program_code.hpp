#pragma once

#include <map>
#include <string>
#include <vector>

#include "capture/capture_file.hpp"
#include "capture/ptx_log.hpp"

namespace gcache::bench {

// The PTX that a program has been seen to compile or load, looked up by kernel. An autotuner makes
// many modules with a kernel of one name. It makes no GPU calls.
class ProgramCode {
 public:
  explicit ProgramCode(std::vector<capture::LoggedPtx> modules);

  // Returns where the kernel's PTX was seen, or an empty string if it was not.
  [[nodiscard]] std::string origin_of(const std::string& symbol) const;

  // Returns why a kernel that has PTX cannot be tuned, or an empty string if it can.
  [[nodiscard]] std::string obstacle_for(const std::string& symbol) const;

  // Returns the variables of all modules that have the kernel.
  [[nodiscard]] std::vector<std::string> variables_for(const std::string& symbol) const;

  // Adds the PTX of the captured kernel to its capture. Throws an Error if none fits.
  void complete(capture::Capture& capture) const;

 private:
  [[nodiscard]] std::vector<const capture::LoggedPtx*> modules_with(
      const std::string& symbol) const;

  std::vector<capture::LoggedPtx> modules_;
  // Maps a kernel's symbol to an index into `modules_`.
  std::multimap<std::string, std::size_t> kernels_;
};

}  // namespace gcache::bench
