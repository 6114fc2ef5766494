#include "frameworks/jax.hpp"

#include "base/environment.hpp"
#include "base/errors.hpp"
#include "base/file.hpp"
#include "base/text.hpp"

namespace gcache::frameworks::jax {

bool sets_variable(const Program& program) {
  // A program that only reads the variable leaves the choice to others.
  return program.mentions({"JAX_COMPILATION_CACHE_DIR=", "JAX_COMPILATION_CACHE_DIR:-",
                           "JAX_COMPILATION_CACHE_DIR:=", "JAX_COMPILATION_CACHE_DIR\"] =",
                           "JAX_COMPILATION_CACHE_DIR'] =", "JAX_COMPILATION_CACHE_DIR\", ",
                           "JAX_COMPILATION_CACHE_DIR', "});
}

bool may_choose_in_code(const Program& program) {
  return program.mentions({"jax_compilation_cache_dir\",", "jax_compilation_cache_dir',",
                           "set_cache_dir(", "initialize_cache("});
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
