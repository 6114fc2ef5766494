#include "compilers/naming.hpp"

#include <algorithm>

#include "base/environment.hpp"
#include "base/text.hpp"

namespace gcache {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

std::string word_at_start_of(std::string_view text) {
  constexpr std::size_t longest = 64;
  text = text.substr(std::min(text.size(), text.find_first_not_of(" \t\r\n\"")), longest);
  return std::string(identifier_at_start_of(text));
}

}  // namespace

bool seems_generated(std::string_view path) {
  const std::string_view name = base_name(path);
  const std::string_view directory = directory_of(path);
  return name.starts_with("tmp") || name.starts_with("temp") ||
         std::ranges::count_if(name, is_digit) >= 4 || directory == "/tmp/" ||
         directory == system_temporary_directory() + "/";
}

std::string first_kernel_in(std::string_view text) {
  // In each pair, the first string starts a definition, and the name comes after the next
  // occurrence of the second.
  using Marks = std::pair<std::string_view, std::string_view>;
  for (const auto& [start, before] :
       {Marks{".entry ", " "}, Marks{"__global__", "void "}, Marks{"\ndefine ", "@"}}) {
    const std::size_t at = text.find(before, text.find(start));
    if (at == std::string_view::npos) continue;
    if (std::string name = word_at_start_of(text.substr(at + before.size())); !name.empty()) {
      return name;
    }
  }
  return nameless_module;
}

std::string arch_among(const std::vector<std::string>& options) {
  std::string arch = "default";
  for (const std::string& option : options) {
    const std::string value = option.substr(option.find('=') + 1);
    if (value.starts_with("sm_") || value.starts_with("compute_")) arch = value;
  }
  return arch;
}

}  // namespace gcache
