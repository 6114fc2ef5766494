// Reads and validates the JSON files that users supply: plans, launch descriptions and reports.
#pragma once

#include <climits>
#include <functional>
#include <nlohmann/json.hpp>
#include <optional>

#include "base/text.hpp"
#include "gcache/error.hpp"

namespace gcache {

// A value in a JSON document, with its path from the root, such as ".rules[0].line". An accessor
// throws an Error that names the path if the value has the wrong type or is out of range. A Field
// refers to the document, which must outlive it.
class Field {
 public:
  Field(const nlohmann::json& value, std::string path) : value_(value), path_(std::move(path)) {}

  // Returns a member of an object. A missing member is treated as null.
  Field operator[](const char* name) const {
    static const nlohmann::json null;
    require(value_.is_object(), "an object");
    const auto found = value_.find(name);
    return {found == value_.end() ? null : *found, path_ + "." + name};
  }

  [[nodiscard]] bool is_list() const { return value_.is_array(); }
  [[nodiscard]] bool is_text() const { return value_.is_string(); }
  [[nodiscard]] bool is_whole_number() const {
    return value_.is_number_unsigned() && value_.get<std::uint64_t>() <= UINT_MAX;
  }
  [[nodiscard]] bool is_null() const { return value_.is_null(); }

  // Returns a string, passed through printable() so that it is safe to show on a terminal.
  [[nodiscard]] std::string text() const {
    require(value_.is_string() && value_.get_ref<const std::string&>().size() <= max_text_bytes,
            "a text of at most " + std::to_string(max_text_bytes) + " bytes");
    return printable(value_.get_ref<const std::string&>());
  }
  [[nodiscard]] std::string text_or_empty() const { return is_null() ? "" : text(); }

  [[nodiscard]] double number(double least = 0) const {
    require(
        value_.is_number() && value_.get<double>() >= least && value_.get<double>() <= max_number,
        least > 0 ? "a number above 0, up to 1e18" : "a number from 0 to 1e18");
    return value_.get<double>();
  }
  [[nodiscard]] std::optional<double> number_or_none() const {
    return is_null() ? std::nullopt : std::optional(number());
  }

  // Returns a number of at least 1, without its fractional part.
  [[nodiscard]] std::uint64_t count() const { return static_cast<std::uint64_t>(number(1)); }

  [[nodiscard]] bool boolean() const {
    require(value_.is_boolean(), "true or false");
    return value_.get<bool>();
  }

  // Throws if the object has a member that is not in `known`. Such a member is either a typing
  // error, or asks for something that this version cannot do.
  void allow_only(Choices known) const {
    for (const std::string& name : names()) {
      if (!is_any_of(name, known))
        throw Error(path_ + "." + printable(name.substr(0, 80)) + " is none of " +
                    join({known.begin(), known.end()}, ", "));
    }
  }

  [[nodiscard]] unsigned whole_number() const {
    require(is_whole_number(), "a whole number from 0 to 2^32 - 1");
    return value_.get<unsigned>();
  }

  // Calls `read` with a Field for each element of an array, and returns a vector of the results.
  template <class Read>
  auto list(Read read) const {
    require(value_.is_array() && value_.size() <= max_items,
            "a list of at most " + std::to_string(max_items) + " items");
    std::vector<decltype(read(*this))> items;
    for (const nlohmann::json& item : value_) {
      items.push_back(read(Field(item, path_ + "[" + std::to_string(items.size()) + "]")));
    }
    return items;
  }

  // Returns the names of an object's members.
  [[nodiscard]] std::vector<std::string> names() const {
    require(value_.is_object(), "an object");
    std::vector<std::string> all;
    for (const auto& [name, value] : value_.items()) all.push_back(name);
    return all;
  }

  // Unless `holds`, throws an Error saying that this value is missing or is not `what`, such as
  // "an object".
  void require(bool holds, const std::string& what) const {
    if (holds) return;
    if (path_.empty()) throw Error("it is not " + what);
    throw Error(is_null() ? "it has no " + path_ : path_ + " is not " + what);
  }

 private:
  // A table pads every row to its widest text, so both limits are needed to bound the size of the
  // output.
  static constexpr std::size_t max_items = 1000;
  static constexpr std::size_t max_text_bytes = 4000;
  static constexpr double max_number = 1e18;

  const nlohmann::json& value_;
  std::string path_;
};

// Parses `file`, or standard input for "-", and calls `read` with the root. The Field is valid only
// during that call.
//
// Throws an Error if the file is unreadable, too large or invalid. A syntax error, or an Error from
// `read`, is reported as the file not being a `what`, such as "plan".
void read_json(const std::string& file, const std::string& what,
               const std::function<void(const Field&)>& read);

}  // namespace gcache
