// What an nvcc compile can depend on beside files and variables. Each name is a subject for `why`.
#pragma once

#include <optional>
#include <string>

#include "cache/roots.hpp"
#include "compilers/nvcc/command.hpp"

namespace gcache {

// The places among them count from the base folder, if they are in it.
namespace fact {
constexpr const char* sources_place = "the place of the source, which is in the module's id,";
constexpr const char* working_folder = "the working folder, which the result holds,";
constexpr const char* output_name = "the name of the output, on which the result depends,";
constexpr const char* processor = "the processor that -march=native stands for";
constexpr const char* gpus = "the kind of GPU that -arch=native stands for";
}  // namespace fact

constexpr std::string_view device_query_program = "__nvcc_device_query";

// Nothing if it cannot be told.
std::optional<std::string> measure_fact(const std::string& name, const NvccCommand& command,
                                        const Roots& roots);

}  // namespace gcache
