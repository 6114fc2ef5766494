#include "frameworks/jax.hpp"

#include "base/environment.hpp"
#include "base/errors.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "frameworks/index.hpp"

namespace gcache::frameworks::jax {

bool command_chooses_directory(const std::vector<std::string>& command) {
  return std::ranges::any_of(command, [](const std::string& arg) {
    const std::string text = text_of_script(arg).value_or(arg);
    // A program that only reads the variable leaves the choice to others.
    return contains(text, "jax_compilation_cache_dir") || contains(text, "set_cache_dir(") ||
           contains(text, "initialize_cache(") || contains(text, "JAX_COMPILATION_CACHE_DIR=") ||
           contains(text, "JAX_COMPILATION_CACHE_DIR\"] =") ||
           contains(text, "JAX_COMPILATION_CACHE_DIR'] =") ||
           contains(text, "setdefault(\"JAX_COMPILATION_CACHE_DIR") ||
           contains(text, "setdefault('JAX_COMPILATION_CACHE_DIR");
  });
}

bool ranks_may_disagree() {
  const std::string flags = lower_case(get_env("XLA_FLAGS").value_or(""));
  return has_word(flags, "--xla_gpu_shard_autotuning=false") ||
         has_word(flags, "--xla_gpu_autotune_level=0");
}

bool may_be_a_rank(pid_t process) try {
  const std::string threads = "/proc/" + std::to_string(process) + "/task";
  bool has_grpc = !stamp_of(threads);
  for_each_name(threads, [&](std::string_view thread) {
    const File name = File::try_open(path_in(threads, thread) + "/comm", O_RDONLY);
    has_grpc = has_grpc || (name && starts_with_any(name.read_at(0, 16),
                                                    {"grpc", "event_engine", "default-execut"}));
  });
  return has_grpc;
} catch (const Error&) {
  return true;
}

}  // namespace gcache::frameworks::jax
