// gbench's CUDA sources are part of the program, and are compiled through the cache.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "bench/catalog.hpp"
#include "gcache/gcache.hpp"

namespace gcache::bench {

// A source of kernels/gbench in one mode. Modes that differ only in their set-up share one.
struct Program {
  Program(std::string_view source_name, const Mode& wanted);

  std::string source;
  const Mode* mode;

  // "read.ld.cg".
  [[nodiscard]] std::string name() const { return source + "." + std::string(mode->name); }
};

std::vector<Program> programs_of(const std::vector<Choice>& choices);

// The code of each, by name. Compiles in parallel.
std::map<std::string, std::string> compile_programs(const Settings& settings,
                                                    const std::vector<Program>& programs,
                                                    const std::string& arch, Emit emit);

}  // namespace gcache::bench
