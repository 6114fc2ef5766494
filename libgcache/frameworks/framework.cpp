// To carry another framework, add a row to all_frameworks().
//
// A kernel can have any name, so a rule for temporary files and locks matches the exact form that
// the framework gives those.
#include "frameworks/framework.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/environment.hpp"
#include "base/text.hpp"
#include "frameworks/access_format.hpp"

namespace gcache::frameworks {
namespace {

// A SHA-256 digest in base 32, or one less its last digit after a letter, as Inductor has it.
constexpr std::size_t base_32_digits = 52;

std::size_t depth_of(std::string_view path) {
  return static_cast<std::size_t>(std::ranges::count(path, '/')) + 1;
}

bool is_lock_or_temporary(std::string_view name) {
  return ends_with_any(name, {".lock", ".tmp"}) || is_python_temporary(name) ||
         starts_with_any(name, {"tmp.pid_", ".staging"}) ||
         is_any_of(name, {"lock", "locks", "tmp"});
}

Role plain_role(std::string_view path) {
  return is_lock_or_temporary(base_name(path)) ? Role::ignored : Role::ordinary;
}

Role unit_if(bool is_unit, std::string_view path) {
  return plain_role(path) == Role::ordinary && is_unit ? Role::unit : plain_role(path);
}

// Triton has a directory for each key. It writes each file under a temporary name, and the group
// file last.
Role triton_role(std::string_view path) { return unit_if(true, path); }

// vLLM and SGLang keep directories of Inductor and Triton for each model.
Role compiled_graph_role(std::string_view path) {
  const std::string_view name = base_name(path);
  if (name.ends_with(".pt2") || contains(name, ".wrapper.") || contains(name, ".weights."))
    return Role::product;
  // vLLM writes its environment into the second, and never reads it.
  if (name.ends_with("_CxxBuild") || name == "cache_key_factors.json") return Role::ignored;
  return unit_if(name.size() == base_32_digits &&
                     name.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ234567") == name.npos,
                 path);
}

// Inductor renames most files into place. The C++ compiler writes its libraries in place, under a
// lock. AOTInductor has a directory for each model, with the weights.
Role inductor_role(std::string_view path) {
  if (depth_of(path) > 1) return compiled_graph_role(path);
  if ((path.size() == base_32_digits && path.starts_with('c')) || path == "aoti_eager")
    return Role::product;
  return is_any_of(path, {"triton", "helion", "precompiled_headers", "gcc", "torch_cutlass",
                          "bisect", "unhashed_kernel_inputs"})
             ? Role::ignored
             : compiled_graph_role(path);
}

// Even a warm start of Inductor builds its precompiled header if that is missing.
Role header_role(std::string_view path) {
  return ends_with_any(path, {".h", ".h.gch"}) ? Role::ordinary : Role::ignored;
}

Role helion_role(std::string_view path) {
  return path == "triton" ? Role::ignored : plain_role(path);
}

// JAX writes KEY-cache in place, and never replaces one that is truncated.
Role jax_role(std::string_view path) {
  return path.ends_with("-cache") ? Role::ordinary : Role::ignored;
}

// The driver finds a file by its name. It needs its index only to choose what to evict.
Role driver_role(std::string_view path) { return path == "index" ? Role::ignored : Role::ordinary; }

// Warp builds a module in NAME_p<process>_t<thread>, and then renames that directory.
Role warp_role(std::string_view path) {
  std::string_view name = base_name(path);
  const bool is_module = name.starts_with("wp_") && depth_of(path) <= 2;
  const auto drop_number_after = [&](std::string_view mark) {
    const std::size_t end = name.find_last_not_of("0123456789") + 1;
    if (end == name.size() || !name.substr(0, end).ends_with(mark)) return false;
    name = name.substr(0, end - mark.size());
    return true;
  };
  if (drop_number_after("_t") && drop_number_after("_p")) return Role::ignored;
  return is_module ? Role::unit : Role::ordinary;
}

// The servers' directories also hold downloads, weights and facts about one machine.
Role role_within(std::string_view path, Choices parts) {
  const auto is_on_the_way = [&](std::string_view part) {
    return lies_in(path, part) || lies_in(part, path);
  };
  return std::ranges::any_of(parts, is_on_the_way) ? compiled_graph_role(path) : Role::ignored;
}

Role vllm_role(std::string_view path) {
  return role_within(path, {"torch_compile_cache", "torch_aot_compile", "modelinfos",
                            "flashinfer_autotune_cache", "startup_plan"});
}

Role sglang_role(std::string_view path) {
  return role_within(path,
                     {"torch_compile_cache", "cute_aot", "flashinfer/autotune", "humming/cache"});
}

// SGLang renames a finished build to deps-KEY, and checks its inputs by their contents.
Role sglang_jit_role(std::string_view path) {
  return unit_if(base_name(path).starts_with("deps-"), path);
}

Role trtllm_role(std::string_view path) {
  return role_within(path, {"autotuner", "trtllm_deep_gemm"});
}

Role deep_gemm_role(std::string_view path) { return unit_if(depth_of(path) == 2, path); }

// TileLang renames a finished kernel to the hexadecimal digest of its key.
Role tilelang_role(std::string_view path) {
  const std::string_view name = base_name(path);
  return unit_if(name.size() == 64 && from_hex(name), path);
}

// A Ninja tree trusts the dates of its files, so it is never restored.
Role ninja_role(std::string_view path) {
  return ends_with_any(path, {".so", ".o"}) ? Role::built : Role::ordinary;
}

// The paths are VERSION/ARCHS/cached_ops/MODULE and VERSION/ARCHS/autotune.
Role flashinfer_role(std::string_view path) {
  const std::vector<std::string_view> parts = split(path, '/');
  if (parts[0] == "cubins") return Role::ignored;
  if (parts.size() < 3) return contains(parts.back(), ".json") ? Role::ignored : plain_role(path);
  if (parts[2] == "autotune") return plain_role(path);
  if (parts[2] != "cached_ops") return Role::ignored;
  if (parts.size() == 4 && path.ends_with("_cute_dsl")) return Role::unit;
  return parts.size() <= 4 && !path.ends_with(".lock") ? Role::ordinary
         : ninja_role(path) == Role::built             ? Role::built
                                                       : Role::ignored;
}

Role kernel_role(std::string_view path) {
  return plain_role(path) == Role::ignored ? Role::ignored : Role::built;
}

// The next functions know the forms of a framework's own files.
bool is_tritons(std::string_view path) {
  // Its keys have been spelled in base 16, 64 and 32.
  const bool is_under_key = is_any_of(path.find('/'), std::array{32UL, 64UL, 43UL, base_32_digits});
  return depth_of(path) == 2 &&
         (ends_with_any(path, {".cubin", ".ptx", ".llir", ".ttir", ".ttgir"}) ||
          (is_under_key && ends_with_any(path, {".json", ".so", ".source", ".sass"})));
}

bool is_inductors(std::string_view path) {
  if (starts_with_any(path, {"fxgraph/", "aotautograd/", "dynamo/", "autoheuristic/"})) return true;
  // The results of autotuning are named after the digest of the system.
  if (path.starts_with("cache/")) return from_hex(path.substr(6)).has_value();
  return depth_of(path) == 2 && path.find('/') == 2 &&
         ends_with_any(
             path, {".py", ".cpp", ".cu", ".so", ".o", ".cubin", ".best_config", ".kernel_perf"});
}

bool is_drivers(std::string_view path) {
  return depth_of(path) == 3 && path.find_first_not_of("0123456789abcdef/") == path.npos &&
         path.rfind('/') == 3;
}

template <Role (*RoleOf)(std::string_view)>
bool is_in_unit(std::string_view path) {
  for (std::size_t end = path.find('/'); end != path.npos; end = path.find('/', end + 1)) {
    if (RoleOf(path.substr(0, end)) == Role::unit) return true;
  }
  return false;
}

// Python takes the first of these variables, and asks the name service only after them.
std::string user_name() {
  for (const char* variable : {"LOGNAME", "USER", "LNAME", "USERNAME"}) {
    if (const auto name = get_env(variable)) return *name;
  }
  return this_user().name;
}

// Returns an empty string if there is none.
std::string value_of_base(const std::string& variable) {
  const auto value = get_env(variable.c_str());
  if (variable == "HOME") return value ? *value : this_user().home;
  if (variable != "TMPDIR") return value.value_or("");
  // Python takes the first directory that it can write to.
  for (const std::string& directory :
       {value.value_or(""), get_env("TEMP").value_or(""), get_env("TMP").value_or(""),
        std::string("/tmp"), std::string("/var/tmp")}) {
    if (access(directory.c_str(), W_OK | X_OK) == 0) return directory;
  }
  return {};
}

std::vector<Base> in_home(const std::string& path) { return {{"HOME", path}}; }
std::vector<Base> in_temporary(const std::string& path) { return {{"TMPDIR", path}}; }
std::vector<Base> in_user_cache(const std::string& path) {
  return {{"XDG_CACHE_HOME", path}, {"HOME", ".cache/" + path}};
}

std::string inductors_name() {
  std::string user = user_name();
  std::ranges::replace_if(
      user,
      [](char letter) {
        return contains("\\/:*?\"<>|", {&letter, 1});
      },
      '_');
  return "torchinductor_" + user;
}

constexpr unsigned everything = gpu | driver | host_parts;

std::vector<Framework> pytorch_frameworks() {
  return {
      {.name = "inductor",
       .variable = "TORCHINDUCTOR_CACHE_DIR",
       .usual = in_temporary(inductors_name()),
       .role_of = inductor_role,
       .is_own = is_inductors,
       .depends_on = gpu | python,
       .packages = {"torch", "triton"},
       .depended_on_in_0_2 = everything,
       .nested = {{"triton", "triton", true}, {"helion", "helion"}}},
      {.name = "inductor-headers",
       .usual = in_temporary(inductors_name() + "/precompiled_headers"),
       .role_of = header_role,
       .depends_on = host_parts,
       .packages = {"torch"},
       .is_also_hooked = true},
      // The key of an autotuning result has the GPU's architecture, but not its model.
      {.name = "triton",
       .variable = "TRITON_CACHE_DIR",
       .usual = {{"TRITON_HOME", ".triton/cache"}, {"HOME", ".triton/cache"}},
       .role_of = triton_role,
       .is_own = is_tritons,
       .packages = {"triton", "pytorch_triton"},
       .depended_on_in_0_2 = gpu | driver | libc | python,
       .builds_for_any_cpu = true},
      {.name = "helion",
       .variable = "HELION_CACHE_DIR",
       .role_of = helion_role,
       .is_own = [](std::string_view path) { return path.ends_with(".best_config"); },
       .packages = {"helion", "torch", "triton"},
       .nested = {{"triton", "triton", true}}},
  };
}

std::vector<Framework> server_frameworks() {
  return {
      {.name = "vllm",
       .variable = "VLLM_CACHE_ROOT",
       .usual = in_user_cache("vllm"),
       .role_of = vllm_role,
       .depends_on = gpu | python,
       .packages = {"vllm", "torch", "triton"},
       .depended_on_in_0_2 = everything | directory,
       .nested = {{"deep_gemm", "deep-gemm"}}},
      {.name = "sglang",
       .variable = "SGLANG_CACHE_DIR",
       .usual = in_home(".cache/sglang"),
       .role_of = sglang_role,
       .depends_on = gpu | python,
       .packages = {"sglang", "torch", "triton"},
       .depended_on_in_0_2 = everything | directory,
       .nested = {{"deep_gemm", "deep-gemm"}, {"tilelang", "tilelang"}}},
      {.name = "sglang-jit",
       .variable = "SGLANG_JIT_CACHE_DIR",
       .usual = in_home(".cache/sglang/jit"),
       .role_of = sglang_jit_role,
       .is_own = is_in_unit<sglang_jit_role>,
       .packages = {"sglang", "apache_tvm_ffi"},
       .builds_for_any_cpu = true},
      {.name = "trtllm",
       .variable = "TRTLLM_CACHE_DIR",
       .role_of = trtllm_role,
       .packages = {"tensorrt_llm"}},
  };
}

std::vector<Framework> kernel_frameworks() {
  return {
      {.name = "jax",
       .variable = "JAX_COMPILATION_CACHE_DIR",
       .role_of = jax_role,
       .is_own = is_jax_entry,
       .packages = {"jax", "jaxlib", "jax_cuda12_pjrt", "jax_cuda13_pjrt"},
       .depended_on_in_0_2 = gpu | driver | cpu | libc},
      {.name = "driver-cache",
       .variable = "CUDA_CACHE_PATH",
       .usual = in_home(".nv/ComputeCache"),
       .role_of = driver_role,
       .is_own = is_drivers,
       .depends_on = gpu | driver,
       .depended_on_in_0_2 = gpu | driver},
      {.name = "warp",
       .variable = "WARP_CACHE_PATH",
       .usual = in_user_cache("warp"),
       .role_of = warp_role,
       .is_own =
           [](std::string_view path) {
             return is_in_unit<warp_role>(path) || contains(path, "/lto/");
           },
       .packages = {"warp_lang"},
       .depended_on_in_0_2 = gpu | driver | cpu},
      {.name = "deep-gemm",
       .variable = "DG_JIT_CACHE_DIR",
       .usual = in_home(".deep_gemm"),
       .role_of = deep_gemm_role,
       .is_own = [](std::string_view path) { return contains(path, "/kernel."); },
       .packages = {"deep_gemm"}},
      {.name = "tilelang",
       .variable = "TILELANG_CACHE_DIR",
       .usual = in_home(".tilelang/cache"),
       .role_of = tilelang_role,
       .is_own =
           [](std::string_view path) {
             return is_in_unit<tilelang_role>(path) || contains(path, "/frontend/");
           },
       .depends_on = gpu | python,
       .packages = {"tilelang", "apache_tvm_ffi"}},
      {.name = "cute-dsl",
       .variable = "CUTE_DSL_CACHE_DIR",
       .usual = in_temporary(path_in(user_name(), "cutlass_python_cache")),
       .role_of = plain_role,
       .is_own = [](std::string_view path) { return path.starts_with("cute_dsl_"); },
       .packages = {"nvidia_cutlass_dsl"}},
      {.name = "flashinfer",
       .variable = "FLASHINFER_WORKSPACE_BASE",
       .usual = in_home(".cache/flashinfer"),
       .role_of = flashinfer_role,
       .packages = {"flashinfer_python", "nvidia_cutlass_dsl"},
       .suffix = ".cache/flashinfer"},
  };
}

// Of these, gcache only notes whether a warm one has kept a compile from the hooks.
std::vector<Framework> hooked_frameworks() {
  return {
      {"cupy", "CUPY_CACHE_DIR", in_home(".cupy/kernel_cache"), kernel_role},
      {"numba", "NUMBA_CACHE_DIR", {}, kernel_role},
      {"torch-kernels", "PYTORCH_KERNEL_CACHE_PATH", in_user_cache("torch/kernels"), kernel_role},
      {"torch-extensions", "TORCH_EXTENSIONS_DIR", in_user_cache("torch_extensions"), ninja_role},
      {"tvm-ffi", "TVM_FFI_CACHE_DIR", in_home(".cache/tvm-ffi"), ninja_role},
  };
}

}  // namespace

std::span<const Framework> all_frameworks() {
  static const std::vector<Framework> frameworks = [] {
    std::vector<Framework> rows;
    for (const auto group :
         {pytorch_frameworks, server_frameworks, kernel_frameworks, hooked_frameworks})
      std::ranges::move(group(), std::back_inserter(rows));
    return rows;
  }();
  return frameworks;
}

const Framework& carried_directory() {
  static const Framework framework{
      .name = "carried",
      .role_of =
          [](std::string_view path) {
            return ends_with_any(path, {".lock", ".tmp"}) ? Role::ignored : Role::ordinary;
          },
      .depends_on = everything,
      .depended_on_in_0_2 = everything};
  return framework;
}

// An item's name has Python's version, and Python checks the magic number in the file.
const Framework& python_bytecode() {
  static const Framework framework{.name = "bytecode",
                                   .variable = "PYTHONPYCACHEPREFIX",
                                   .role_of = [](std::string_view) { return Role::ordinary; },
                                   .depends_on = 0};
  return framework;
}

std::string Framework::usual_directory() const {
  for (const Base& base : usual) {
    if (const std::string value = value_of_base(base.variable); !value.empty())
      return path_in(value, base.path);
  }
  return {};
}

bool Framework::has_items() const { return role_of != kernel_role && role_of != ninja_role; }

const Framework* framework_named(std::string_view name) {
  for (const Framework* framework : {&carried_directory(), &python_bytecode()}) {
    if (framework->name == name) return framework;
  }
  const auto found = std::ranges::find(all_frameworks(), name, &Framework::name);
  return found != all_frameworks().end() ? &*found : nullptr;
}

bool is_python_temporary(std::string_view name) {
  constexpr std::size_t size = 11;
  const std::string_view stem = name.substr(0, name.find('.'));
  return stem.starts_with("tmp") && stem.size() == size &&
         stem.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == stem.npos;
}

ClassifiedPath classify(const Framework& framework, std::string_view path) {
  for (std::size_t end = path.find('/');; end = path.find('/', end + 1)) {
    const std::string_view start = path.substr(0, end);
    const Role role = framework.role_of(start);
    if (role == Role::ordinary && end != path.npos) continue;
    return {role == Role::ordinary && !framework.has_items() ? Role::ignored : role, start};
  }
}

}  // namespace gcache::frameworks
