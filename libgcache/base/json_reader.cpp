#include "base/json_reader.hpp"

#include <unistd.h>

#include <algorithm>
#include <set>
#include <vector>

#include "base/file.hpp"
#include "base/table.hpp"
#include "base/units.hpp"

namespace gcache {
namespace {

constexpr std::size_t max_json_bytes = 8 << 20;
constexpr int max_depth = 16;

// Returns the line and column of a position in `text`. `byte` counts from 1.
std::string position_in(std::string_view text, std::size_t byte) {
  const std::string_view before = text.substr(0, std::max<std::size_t>(byte, 1) - 1);
  const std::string_view line = without_byte_order_mark(before.substr(before.rfind('\n') + 1));
  return "line " + std::to_string(std::ranges::count(before, '\n') + 1) + ", column " +
         std::to_string(width_of(line) + 1);
}

nlohmann::json parse(const std::string& text) try {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
    throw Error("it is UTF-16; save it as UTF-8");
  // The names so far in each open object. Of two members with one name, the parser would silently
  // drop the first, such as one list of rules in a plan that was pasted together.
  std::vector<std::set<std::string>> names;
  using Event = nlohmann::json::parse_event_t;
  return nlohmann::json::parse(text, [&](int depth, Event event, const nlohmann::json& value) {
    if (depth > max_depth) throw Error("it is nested over " + std::to_string(max_depth) + " deep");
    if (event == Event::object_start) names.emplace_back();
    if (event == Event::object_end) names.pop_back();
    if (event == Event::key && !names.back().insert(value.get<std::string>()).second)
      throw Error("an object has \"" + printable(value.get<std::string>().substr(0, 80)) +
                  "\" twice");
    return true;
  });
} catch (const nlohmann::json::parse_error& error) {
  if (text.empty()) throw Error("it is empty");
  if (error.byte > text.size())
    throw Error("it ends too early, in " + position_in(text, text.find_last_not_of(" \t\r\n") + 1));
  throw Error("it is not JSON at byte " + std::to_string(error.byte) + ", in " +
              position_in(text, error.byte));
} catch (const nlohmann::json::out_of_range&) {
  throw Error("it has a number that is too large");
}

}  // namespace

void read_json(const std::string& file, const std::string& what,
               const std::function<void(const Field&)>& read) {
  const File in =
      file == "-" ? File::duplicate(STDIN_FILENO, "standard input") : File::open(file, O_RDONLY);
  std::string text;
  in.drain([&](std::string_view bytes) {
    text += bytes;
    if (text.size() <= max_json_bytes) return;
    throw Error(in.name() + " is over " + format_size(max_json_bytes) + ", which no " + what +
                " is");
  });
  try {
    read({parse(text), ""});
  } catch (const Error& error) {
    throw Error(in.name() + " is no " + what + ": " + error.what());
  }
}

}  // namespace gcache
