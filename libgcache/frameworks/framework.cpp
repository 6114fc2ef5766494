// To carry another framework, add a row to all_frameworks().
#include "frameworks/framework.hpp"

#include <algorithm>

#include "base/environment.hpp"
#include "base/text.hpp"

namespace gcache::frameworks {
namespace {

// Triton has a directory for each key. It writes each file under a temporary name, and the group
// file last.
Role triton_role(std::string_view path) {
  if (starts_with_any(base_name(path), {"tmp.", "lock"})) return Role::ignored;
  return !path.empty() && !contains(path, "/") ? Role::unit : Role::ordinary;
}

// Inductor renames most files into place. The C++ compiler writes its libraries in place, under a
// lock. vLLM and SGLang keep Triton's directories below their own, and those are named by
// a SHA-256 digest in base 32.
Role inductor_role(std::string_view path) {
  const std::string_view name = base_name(path);
  if (is_any_of(name, {"locks", "lock", "precompiled_headers"}) || name.starts_with("tmp") ||
      ends_with_any(name, {".lock", ".tmp"}))
    return Role::ignored;
  constexpr std::string_view base_32 = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";
  return name.size() == 52 && name.find_first_not_of(base_32) == name.npos ? Role::unit
                                                                           : Role::ordinary;
}

// JAX writes KEY-cache in place, and never replaces one that is truncated.
Role jax_role(std::string_view path) {
  return path.empty() || path.ends_with("-cache") ? Role::ordinary : Role::ignored;
}

// The driver lists its files in an index, so two of its directories cannot be merged.
Role driver_role(std::string_view path) {
  return path.empty() ? Role::unit : path == "index" ? Role::bookkeeping : Role::ordinary;
}

// Warp builds a module in NAME_p<process>_t<thread>, and then renames that directory.
Role warp_role(std::string_view path) {
  std::string_view name = base_name(path);
  const bool is_module = name.starts_with("wp_") && std::ranges::count(path, '/') <= 1;
  const auto drop_number_after = [&](std::string_view mark) {
    name = name.substr(0, name.find_last_not_of("0123456789") + 1);
    if (!name.ends_with(mark)) return false;
    name.remove_suffix(mark.size());
    return true;
  };
  if (drop_number_after("_t") && drop_number_after("_p")) return Role::ignored;
  return is_module ? Role::unit : Role::ordinary;
}

// Their directories also hold downloads, and Ninja build trees, which trust the dates of files.
Role vllm_role(std::string_view path) {
  const std::string_view top = path.substr(0, path.find('/'));
  return is_any_of(top, {"", "torch_compile_cache", "torch_aot_compile", "deep_gemm", "modelinfos"})
             ? inductor_role(path)
             : Role::ignored;
}

Role sglang_role(std::string_view path) {
  const std::string_view top = path.substr(0, path.find('/'));
  return is_any_of(top, {"", "torch_compile_cache", "deep_gemm", "tilelang"}) ? inductor_role(path)
                                                                              : Role::ignored;
}

std::string home_cache() { return get_env("HOME").value_or("") + "/.cache"; }

constexpr unsigned everything = gpu | driver | cpu | libc | python;

}  // namespace

std::span<const Framework> all_frameworks() {
  static const std::vector<Framework> frameworks{
      {"inductor", "TORCHINDUCTOR_CACHE_DIR", everything, {"torch", "triton"}, inductor_role, true},
      // The key of an autotuning result has the GPU's architecture, but not its model.
      {"triton",
       "TRITON_CACHE_DIR",
       gpu | driver | libc | python,
       {"triton", "pytorch_triton"},
       triton_role,
       true,
       {{"TRITON_CACHE_AUTOTUNING", "1"}}},
      // By default JAX keeps only compiles of over a second. It also points XLA's own caches into
      // its directory, which puts that path into every key.
      {"jax",
       "JAX_COMPILATION_CACHE_DIR",
       gpu | driver | cpu | libc,
       {"jax", "jaxlib", "jax_cuda12_pjrt", "jax_cuda13_pjrt"},
       jax_role,
       true,
       {{"JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0"},
        {"JAX_PERSISTENT_CACHE_ENABLE_XLA_CACHES", "none"}}},
      {"driver-cache", "CUDA_CACHE_PATH", gpu | driver, {}, driver_role},
      {"warp", "WARP_CACHE_PATH", gpu | driver | cpu, {"warp_lang"}, warp_role, true},
      {"vllm",
       "VLLM_CACHE_ROOT",
       everything,
       {"vllm", "torch", "triton"},
       vllm_role,
       false,
       {},
       [] { return get_env("XDG_CACHE_HOME").value_or(home_cache()) + "/vllm"; }},
      {"sglang",
       "SGLANG_CACHE_DIR",
       everything,
       {"sglang", "torch", "triton"},
       sglang_role,
       false,
       {},
       [] { return home_cache() + "/sglang"; }},
  };
  return frameworks;
}

const Framework& carried_directory() {
  static const Framework framework{
      "carried", "", everything, {}, [](std::string_view path) {
        return ends_with_any(path, {".lock", ".tmp"}) ? Role::ignored : Role::ordinary;
      }};
  return framework;
}

// An item's name has Python's version, and Python checks the magic number in the file.
const Framework& python_bytecode() {
  static const Framework framework{
      "bytecode", "PYTHONPYCACHEPREFIX", 0, {}, [](std::string_view) { return Role::ordinary; },
      true};
  return framework;
}

bool is_framework(std::string_view name) {
  return name == carried_directory().name || name == python_bytecode().name ||
         std::ranges::any_of(all_frameworks(),
                             [&](const Framework& one) { return one.name == name; });
}

}  // namespace gcache::frameworks
