#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gcache::ptx {

// A view into the text. What lies between two tokens is white space and comments.
struct Token {
  // A dotted word is a directive or one of an instruction's modifiers.
  enum class Kind : std::uint8_t { word, dotted, number, string, mark };

  std::string_view text;
  std::uint32_t line = 0;
  Kind kind = Kind::mark;
  // Between the comments that NVVM puts around an `asm` statement.
  bool is_inline_asm = false;

  [[nodiscard]] bool is_word() const { return kind == Kind::word; }
  [[nodiscard]] bool is_dotted() const { return kind == Kind::dotted; }
};

// Throws for a comment or a string without an end.
std::vector<Token> tokenize(std::string_view text);

[[noreturn]] void throw_at(std::uint32_t line, const std::string& complaint);

}  // namespace gcache::ptx
