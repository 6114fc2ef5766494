#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/codec.hpp"
#include "cache/request.hpp"

namespace gcache {

// The values are in the file format, and set the order of checks: the cheapest and most telling
// come first. An entry with a kind that this version does not know can be
// moved, and never hits; so adding a kind needs no new format version.
enum class InputKind : std::uint8_t {
  working_folder = 1,  // where it is, if the output depends on that
  root_path = 2,       // likewise
  variable = 3,        // the environment variable named by the path
  file = 4,            // size, digest, and which earlier input is the very same file
  presence = 5,        // absent, or the type of what is there
  date = 6,            // size and modification time, where the output holds them
  link = 7,            // the target of a symbolic link
  real_path = 8,       // the path with every link resolved
  listing = 9,         // the names in a folder
  shared_date = 10,    // which earlier input of this kind has the same size and date
  fact = 11,           // something that the adapter measures; the path is its name
};

// One fact about the machine that a compile turned out to depend on.
struct Input {
  InputKind kind = InputKind::file;
  Place place;
  std::string state;  // as Inspector measures it

  bool operator==(const Input&) const = default;
};

// Sorts into the order of the format, and drops repeats.
void normalize(std::vector<Input>& inputs);

std::string encode_inputs(const std::vector<Input>& inputs);
// Throws Damage unless all of them decode.
void check_inputs(std::string_view encoded);

// Decodes one input at a time into the same strings: a hit walks a thousand of them.
class InputCursor {
 public:
  explicit InputCursor(std::string_view encoded);
  // Null at the end. Valid until the next call.
  const Input* next();

 private:
  Decoder in_;
  std::size_t left_;
  std::uint64_t path_bytes_ = 0;
  Input current_;
};

}  // namespace gcache
