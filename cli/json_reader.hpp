// JSON files that users hand in.
#pragma once

#include <climits>
#include <functional>
#include <nlohmann/json.hpp>
#include <optional>

#include "base/text.hpp"
#include "gcache/error.hpp"

namespace gcache::cli {

// A place in a document that is being read. A complaint names the place.
class Field {
 public:
  Field(const nlohmann::json& value, std::string path) : value_(value), path_(std::move(path)) {}

  // One that is left out counts as null.
  Field operator[](const char* name) const {
    static const nlohmann::json null;
    require(value_.is_object(), "an object");
    const auto found = value_.find(name);
    return {found == value_.end() ? null : *found, path_ + "." + name};
  }

  [[nodiscard]] bool is_list() const { return value_.is_array(); }
  [[nodiscard]] bool is_text() const { return value_.is_string(); }
  [[nodiscard]] bool is_null() const { return value_.is_null(); }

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
  [[nodiscard]] std::uint64_t count() const { return static_cast<std::uint64_t>(number(1)); }

  [[nodiscard]] bool truth() const {
    require(value_.is_boolean(), "true or false");
    return value_.get<bool>();
  }

  // A field with another name is a typing error, or asks for what this version cannot do.
  void allow_only(Choices known) const {
    for (const std::string& name : names()) {
      if (!is_any_of(name, known))
        throw Error(path_ + "." + printable(name.substr(0, 80)) + " is none of " +
                    join({known.begin(), known.end()}, ", "));
    }
  }

  [[nodiscard]] unsigned whole_number() const {
    require(value_.is_number_unsigned() && value_.get<std::uint64_t>() <= UINT_MAX,
            "a whole number from 0 to 2^32 - 1");
    return value_.get<unsigned>();
  }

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

  // Of an object.
  [[nodiscard]] std::vector<std::string> names() const {
    require(value_.is_object(), "an object");
    std::vector<std::string> all;
    for (const auto& [name, value] : value_.items()) all.push_back(name);
    return all;
  }

  void require(bool holds, const std::string& what) const {
    if (holds) return;
    if (path_.empty()) throw Error("it is not " + what);
    throw Error(is_null() ? "it has no " + path_ : path_ + " is not " + what);
  }

 private:
  // Tables are padded to their widest text, so these two bound the output.
  static constexpr std::size_t max_items = 1000;
  static constexpr std::size_t max_text_bytes = 4000;
  static constexpr double max_number = 1e18;

  const nlohmann::json& value_;
  std::string path_;
};

// From a path, or "-". An error says that the file is no `what`, such as "plan".
void read_json(const std::string& file, const std::string& what,
               const std::function<void(const Field&)>& read);

}  // namespace gcache::cli
