#include "ptx/carveouts.hpp"

#include "base/text.hpp"

namespace gcache::ptx {
namespace {

// The percentage, an underscore and the kernel's symbol follow.
constexpr std::string_view carveout_prefix = "gcache_carveout_";

}  // namespace

std::string with_carveouts(std::string_view ptx, const Carveouts& carveouts) {
  const std::size_t end = ptx.find_last_not_of('\0') + 1;
  std::string text(ptx.substr(0, end));
  for (const auto& [symbol, percent] : carveouts) {
    // It is weak because the same instance of a template may be in several inputs of a link.
    text.append("\n.weak .global .b8 ").append(carveout_prefix);
    text.append(std::to_string(percent)).append("_").append(symbol).append(";\n");
  }
  return text.append(ptx.substr(end));
}

Carveouts carveouts_in(std::string_view code) {
  Carveouts carveouts;
  for (std::size_t at = 0; (at = code.find(carveout_prefix, at)) != code.npos;) {
    at += carveout_prefix.size();
    const std::string_view rest =
        code.substr(at, code.find_first_of(std::string_view(";\0", 2), at) - at);
    const std::size_t mark = rest.find('_');
    const auto percent = parse_number(rest.substr(0, mark));
    if (mark != rest.npos && percent && *percent <= 100)
      carveouts[std::string(rest.substr(mark + 1))] = static_cast<int>(*percent);
  }
  return carveouts;
}

}  // namespace gcache::ptx
