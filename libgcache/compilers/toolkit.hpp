#pragma once

#include <string>
#include <vector>

namespace gcache {

// The parts of a CUDA toolkit that NVRTC compiles need.
struct Toolkit {
  // NVRTC itself, then its built-in functions.
  std::vector<std::string> libraries;
  // Empty if it has no headers.
  std::string include_folder;
  // CUDA 13 keeps CUB, Thrust and libcu++ in a folder of their own.
  bool has_cccl_folder = false;
  std::string folder;
};

// The toolkit in `folder`; if that is empty, the first of: that of the nvcc on PATH, the active
// conda environment's, /usr/local/cuda, the one that gcache was built with, the system's.
Toolkit find_toolkit(const std::string& folder);

// As in Toolkit::libraries. `major` is "13".
std::vector<std::string> nvrtc_and_builtins(const std::string& nvrtc, const std::string& major);

// The path of "ptxas" or "nvcc": the toolkit's own, or else that on PATH. Throws if there is none.
std::string program_of(const Toolkit& toolkit, const std::string& name);

}  // namespace gcache
