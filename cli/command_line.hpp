#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace gcache::cli {

class CommandLine;

struct Command {
  const char* name;
  const char* summary;
  const char* examples;
  // Declares its options, parses, acts, and returns the exit status.
  int (*run)(CommandLine&);
};

// Thrown by parse once it has printed the help that was asked for.
struct HelpShown {};

// The words of one command. Only that command's options are ever declared, which keeps start-up
// short; and only this class sees CLI11, which keeps the build short.
//
// `names` is "-o,--output" for an option and "FILE" for a positional word.
class CommandLine {
 public:
  CommandLine(const Command& command, std::vector<std::string> words);
  CommandLine(const CommandLine&) = delete;
  CommandLine& operator=(const CommandLine&) = delete;
  ~CommandLine();

  enum Need { optional, required };

  void flag(const char* names, bool& value, const char* help);
  void option(const char* names, const char* value_name, std::optional<std::string>& value,
              const char* help);
  void required_option(const char* names, const char* value_name, std::string& value,
                       const char* help);
  // An option takes one value each time it is given; a positional takes all words left.
  void repeated(const char* names, const char* value_name, std::vector<std::string>& values,
                const char* help, Need need = optional);
  // With no value it gives "-".
  void file_or_output(const char* names, std::optional<std::string>& value, const char* help);
  void count(const char* names, unsigned& value, const char* help, unsigned least = 1,
             unsigned most = 1'000'000);
  // Removes "--" and all after it, and returns the latter. `what` names those words in errors.
  std::vector<std::string> take_rest(const char* what);

  // For a command that has commands of its own.
  std::vector<std::string> take_all() { return std::move(words_); }

  // Adds --json, which every command has. Throws a usage error or HelpShown.
  void parse();
  [[nodiscard]] bool json() const { return json_; }

 private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
  std::vector<std::string> words_;
  std::string hint_for_extras_;
  bool json_ = false;
};

// "sm_80,sm_90" counts as two. Repeats are dropped.
std::vector<std::string> split_commas(const std::vector<std::string>& values);

}  // namespace gcache::cli
