// The names that carried items put into keys and stored entries. They are part of the file format,
// so never change or reuse one.
#pragma once

#include <string_view>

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
constexpr const char* carried = "--carry directory";
constexpr const char* name = "--name";
// Every item has this argument, with the text `revision_2`, unless version 0.2 has recorded it.
constexpr const char* revision = "revision";
constexpr const char* revision_2 = "2";

// The roles of an item's outputs. An output's name is its path inside the item, and is empty if the
// item is a single file. Since revision 2, a space and the file's mode in octal follow the role.
constexpr const char* file = "file";
constexpr const char* executable = "executable";
// A group file of Triton, whose paths are relative to its own directory.
constexpr const char* triton_group = "triton group";
// A text in which a NUL byte stands for the path of the framework's directory.
constexpr const char* text_with_paths = "text with paths";
// A pickle, or a container of PyTorch's, in whose strings `directory_mark` stands for that path.
constexpr const char* pickle_with_paths = "pickle with paths";
constexpr std::string_view directory_mark{"\0directory\0", 11};

// The name of an item of version 0.2 that is a framework's whole directory.
constexpr const char* whole_directory = ".";
// The name of the fact that tells versions of one item apart.
constexpr const char* contents = "contents";

// The compiler of an index's label, and the role of its list of items.
constexpr const char* index = "index";
// The role of an index's list of the files that the program has built through gcache's hooks.
constexpr const char* built_files = "built files";
// The role of the argument that has the digest of a program's command line and scripts.
constexpr const char* command = "command";

}  // namespace gcache::frameworks::format
