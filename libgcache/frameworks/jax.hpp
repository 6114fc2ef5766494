// What is particular to JAX, which has no cache unless it is given one, and whose ranks must agree.
#pragma once

#include <sys/types.h>

#include "frameworks/program.hpp"

namespace gcache::frameworks::jax {

// By default JAX points XLA's own caches into its directory, which puts that path into every key.
// The value `no_xla_caches` of this variable ends that.
constexpr const char* xla_caches_variable = "JAX_PERSISTENT_CACHE_ENABLE_XLA_CACHES";
constexpr const char* no_xla_caches = "none";
// By default JAX keeps only compiles of over a second.
constexpr const char* least_time_variable = "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS";

// These return whether the command or one of its scripts may give JAX a cache directory, by JAX's
// variable or by its settings.
bool sets_variable(const Program& program);
bool may_choose_in_code(const Program& program);

// On GPUs, the ranks of a job share the autotuning of each compile. One that compiles then waits
// for one that has hit, which never answers. This returns whether the user has switched that off.
bool ranks_may_disagree();
// Returns whether the process may be one of several ranks. JAX starts gRPC only for those.
bool may_be_a_rank(pid_t process);

}  // namespace gcache::frameworks::jax
