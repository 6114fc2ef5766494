// A hit needs NVRTC's identity but must not load it, so it is found by looking at files alone.
#include "compilers/toolkit.hpp"

#include <optional>

#include "base/environment.hpp"
#include "base/errors.hpp"
#include "base/file.hpp"
#include "base/process.hpp"
#include "base/text.hpp"

namespace gcache {
namespace {

#if defined(__aarch64__)
constexpr const char* target_folder = "/targets/sbsa-linux";
constexpr const char* multiarch_folder = "/lib/aarch64-linux-gnu";
#else
constexpr const char* target_folder = "/targets/x86_64-linux";
constexpr const char* multiarch_folder = "/lib/x86_64-linux-gnu";
#endif
constexpr int max_minor_version = 12;

bool exists(const std::string& path) { return stamp_of(path).has_value(); }

std::vector<std::string> find_libraries(const std::string& root) {
  const std::string target = std::string(target_folder) + "/lib";
  for (const char* folder : {"/lib64", "/lib", target.c_str(), multiarch_folder}) {
    for (const char* major : {"13", "12"}) {
      const std::string nvrtc = root + folder + "/libnvrtc.so." + major;
      if (exists(nvrtc)) return nvrtc_and_builtins(nvrtc, major);
    }
  }
  return {};
}

std::optional<Toolkit> toolkit_in(std::string root) {
  while (root.ends_with('/')) root.pop_back();
  Toolkit toolkit{find_libraries(root), {}, false, root};
  if (toolkit.libraries.empty()) return std::nullopt;
  // In a conda environment include/ may have CCCL alone, and the whole set is under targets/.
  for (const char* mark : {"/cuda_fp16.h", "/cccl", "/cub"}) {
    for (const std::string& folder : {root + "/include", root + target_folder + "/include"}) {
      if (!exists(folder + mark)) continue;
      toolkit.include_folder = folder;
      toolkit.has_cccl_folder = exists(folder + "/cccl");
      return toolkit;
    }
  }
  return toolkit;
}

std::optional<std::string> root_of_nvcc() {
  const auto nvcc = find_on_path("nvcc");
  if (!nvcc) return std::nullopt;
  const auto file = real_path(*nvcc);
  return file ? real_path(std::string(folder_of(*file)) + "..") : std::nullopt;
}

}  // namespace

// NVRTC loads the built-ins of its own minor version, which its file name need not show.
std::vector<std::string> nvrtc_and_builtins(const std::string& nvrtc, const std::string& major) {
  std::vector<std::string> libraries{nvrtc};
  const std::string start = std::string(folder_of(nvrtc)) + "libnvrtc-builtins.so." + major + ".";
  for (int minor = 0; minor <= max_minor_version; ++minor) {
    std::string path = start + std::to_string(minor);
    if (exists(path)) libraries.push_back(std::move(path));
  }
  return libraries;
}

Toolkit find_toolkit(const std::string& folder) {
  if (!folder.empty()) {
    if (auto toolkit = toolkit_in(absolute_path(folder))) return std::move(*toolkit);
    throw Error("there is no NVRTC (libnvrtc.so.13 or .12) in the toolkit " + folder +
                "; point CUDA_HOME at a CUDA 12 or 13 toolkit, or unset it");
  }
  using Root = std::optional<std::string>;
  for (const Root& root : {root_of_nvcc(), setting("CONDA_PREFIX"), Root("/usr/local/cuda"),
                           Root(GCACHE_BUILD_TOOLKIT), Root("/usr")}) {
    if (auto toolkit = root ? toolkit_in(*root) : std::nullopt) return std::move(*toolkit);
  }
  throw Error("found no CUDA toolkit with NVRTC; install CUDA 12 or 13, or set CUDA_HOME");
}

std::string program_of(const Toolkit& toolkit, const std::string& name) {
  std::string root = toolkit.folder;
  if (root.ends_with(target_folder)) root.resize(root.rfind(target_folder));
  if (std::string own = root + "/bin/" + name; exists(own)) return own;
  if (auto other = find_on_path(name)) return std::move(*other);
  throw Error("there is no " + name + " in " + root +
              "/bin or on PATH; install the toolkit's nvcc package");
}

}  // namespace gcache
