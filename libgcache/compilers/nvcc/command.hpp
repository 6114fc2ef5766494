#pragma once

#include <string>
#include <vector>

namespace gcache {

// What a command line of nvcc's asks for, with its options files and the flags in the environment.
//
// It is only read far enough to know which files may be written. Where it is misread, the compile
// is seen to write something else, and is not stored.
struct NvccCommand {
  struct OptionsFile {
    std::string path;
    std::string text;
  };

  // Throws Uncacheable if it is no compile, or none to cache.
  NvccCommand(std::string path, std::vector<std::string> arguments);

  std::string program;
  std::vector<std::string> words;
  std::vector<OptionsFile> options_files;
  // `words` and all those from elsewhere.
  std::vector<std::string> all_words;
  std::vector<std::string> operands;
  std::string archs;

  // Empty if not given.
  std::string output;
  std::string output_folder;
  std::string dependency_file;
  std::string keep_folder;

  // Of the outputs' names, where -o does not give one.
  std::vector<std::string> endings;
  bool links_device_code = false;
  bool only_preprocesses = false;
  bool only_lists_dependencies = false;
  bool also_lists_dependencies = false;
  bool names_target = false;
  bool keeps = false;

  [[nodiscard]] bool mentions(std::initializer_list<std::string_view> parts) const;
};

// An option with a value, which follows it after a space or an `=`.
struct NvccOption {
  std::string_view name;  // the short one
  std::string_view value;
  std::size_t word_count = 0;  // 0 if the word is no such option that is known here
};
NvccOption option_at(const std::vector<std::string>& words, std::size_t index);

// The words of an options file as they stand in it, each with the space before it.
std::vector<std::string_view> raw_words_of(std::string_view text);

}  // namespace gcache
