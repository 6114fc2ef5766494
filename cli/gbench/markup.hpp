// The parts that gbench's web pages are made of.
#pragma once

#include <string>
#include <string_view>

#include "bench/report.hpp"

namespace gcache::cli::markup {

std::string escape(std::string_view text);

// `inner` is inserted as markup, so the caller must escape any text in it.
std::string tag(const std::string& name, const std::string& inner,
                const std::string& attributes = "");

// These three escape their text. words() makes a table cell that is aligned to the left.
std::string attribute(const std::string& name, const std::string& value);
std::string attribute(const std::string& name, double value);
std::string words(const std::string& text);

// Returns a whole page, which needs no other file and no script. `body` is markup, and follows the
// title and a line on the device of `head`.
std::string page(const std::string& title, const bench::Report& head, const std::string& body);

}  // namespace gcache::cli::markup
