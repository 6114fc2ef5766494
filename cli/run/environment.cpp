#include "run/environment.hpp"

#include <algorithm>

#include "base/environment.hpp"
#include "base/errors.hpp"
#include "base/file.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "preload/guest.hpp"
#include "preload/journal.hpp"

namespace gcache::cli {
namespace {

// Last, so that what the user has put there keeps its turn.
std::string appended_to(const char* variable, const std::string& item) {
  const auto list = setting(variable);
  if (!list) return item;
  const std::vector<std::string_view> items = split(*list, ':');
  return std::find(items.begin(), items.end(), item) != items.end() ? *list : *list + ":" + item;
}

}  // namespace

Variables caching_variables(const Settings& settings, const std::optional<std::string>& file) {
  const auto library = real_path(find_helper(preload_library));
  if (!library) throw_errno("find", find_helper(preload_library));
  if (library->find_first_of(":;$") != std::string::npos) {
    throw Error("the loader cannot preload " + *library +
                "; install gcache at a path without ':', ';' and '$'");
  }
  Variables variables;
  // A space parts the items of LD_PRELOAD, but not those of LD_LIBRARY_PATH.
  const bool has_space = contains(*library, " ");
  if (has_space)
    variables["LD_LIBRARY_PATH"] = appended_to("LD_LIBRARY_PATH", std::string(folder_of(*library)));
  variables["LD_PRELOAD"] = appended_to("LD_PRELOAD", has_space ? preload_library : *library);
  // AddressSanitizer ends a program at start-up if its library is not the first. It needs that only
  // to get ahead of another malloc.
  variables["ASAN_OPTIONS"] = appended_to("ASAN_OPTIONS", "verify_asan_link_order=0");
  for (const auto& [name, path] : {std::pair{"GCACHE_DIR", settings.folder},
                                   {"GCACHE_TRUST", settings.trusted_keys},
                                   {"GCACHE_SIGN", settings.signing_key}}) {
    // A key's text in place of its path is refused later, and must not be printed now.
    if (!path.empty() && !contains(path, "\n")) variables[name] = absolute_path(path);
  }
  if (file) variables[cache_file_variable] = absolute_path(*file);
  return variables;
}

Variables cold_variables(const std::string& folder) {
  Variables variables;
  for (const char* name :
       {"CUDA_CACHE_PATH", "CUPY_CACHE_DIR", "PYTORCH_KERNEL_CACHE_PATH", "TORCHINDUCTOR_CACHE_DIR",
        "TRITON_CACHE_DIR", "NUMBA_CACHE_DIR", "WARP_CACHE_PATH"}) {
    make_folders(variables[name] = folder + "/" + name);
  }
  // JAX has a cache only where this names one.
  if (const char* jax = "JAX_COMPILATION_CACHE_DIR"; setting(jax))
    variables[jax] = folder + "/" + jax;
  return variables;
}

std::string as_exports(const Variables& variables) {
  std::string text;
  for (const auto& [name, value] : variables) {
    text.append("export ").append(name).append("=").append(shell_quoted(value)).append("\n");
  }
  return text;
}

}  // namespace gcache::cli
