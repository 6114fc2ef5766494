// For the few files that can afford to include nlohmann's JSON.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

namespace gcache::cli {

using Json = nlohmann::ordered_json;

// Paths need not be UTF-8, and JSON must be.
inline std::string dump(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

inline std::string document(const Json& value) { return dump(value, 2) + "\n"; }

inline Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }
inline Json or_null(const std::optional<double>& value) { return value ? Json(*value) : Json(); }

}  // namespace gcache::cli
