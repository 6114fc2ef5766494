// The names that carried items put into keys and stored entries. They are part of the file format,
// so never change or reuse one.
#pragma once

namespace gcache::frameworks::format {

// The roles of a request's arguments, which are the parts of the environment.
constexpr const char* gpu = "GPU";
constexpr const char* driver = "driver";
constexpr const char* cpu_feature = "CPU feature";
constexpr const char* libc = "C library";
constexpr const char* python = "Python ABI";
constexpr const char* package = "package";
constexpr const char* directory = "directory";
constexpr const char* user_path = "--depends-on path";

// The roles of an item's outputs. An output's name is its path inside the item, and is empty if the
// item is a single file.
constexpr const char* file = "file";
constexpr const char* executable = "executable";
// A group file of Triton, whose paths are relative to its own directory.
constexpr const char* triton_group = "triton group";

// The name of an item that is a framework's whole directory.
constexpr const char* whole_directory = ".";
// The name of the fact that tells versions of one item apart.
constexpr const char* generation = "generation";
// The compiler of an index's label, and the role of its output.
constexpr const char* index = "index";

}  // namespace gcache::frameworks::format
