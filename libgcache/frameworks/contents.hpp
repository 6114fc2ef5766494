// Looks into a new item, to learn where it will work and whether it may be recorded.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "frameworks/place.hpp"

namespace gcache::frameworks {

// The secret-looking values in the variables and the arguments of a program's processes.
class Secrets {
 public:
  // Starts with this process's environment.
  explicit Secrets(const std::vector<std::string>& command);

  // `assignment` is NAME=VALUE.
  void add(std::string_view assignment);
  void add_command(const std::vector<std::string>& command);
  // Returns the name of a variable or an option whose value is among the bytes.
  [[nodiscard]] std::optional<std::string> name_in(const Blob& bytes) const;

 private:
  // The names by their values.
  std::map<std::string, std::string> names_;
};

struct Examination {
  // What the item depends on, beyond what all of its framework's do.
  unsigned parts = 0;
  // The name of a secret that it holds.
  std::optional<std::string> secret;
};

// Also takes the path of the place out of the texts among `outputs`. Returns std::nullopt if the
// item proves incomplete. Throws Error if a file cannot be read.
std::optional<Examination> examine(const Place& place, const std::string& item,
                                   std::vector<Output>& outputs, const Secrets& secrets);

// Returns whether an item of version 0.2 names files in the directory that it was recorded in.
// That version did not look, and its directories were temporary.
bool is_tied_to_lost_directory(const std::vector<Output>& outputs);

}  // namespace gcache::frameworks
