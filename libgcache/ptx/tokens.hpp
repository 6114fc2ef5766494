// The lexer for PTX.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gcache::ptx {

// One token, as a view into the PTX text. Only white space, comments and preprocessor lines lie
// between two tokens.
struct Token {
  // A `word` is an identifier, opcode or register. A `dotted` token starts with a dot, and is a
  // directive or an instruction's modifier. A `mark` is one character of punctuation.
  enum class Kind : std::uint8_t { word, dotted, number, string, mark };

  std::string_view text;
  // The line in the PTX text, counted from 1.
  std::uint32_t line = 0;
  Kind kind = Kind::mark;
  // Whether the token lies between the comments that NVVM puts around an `asm` statement.
  bool is_inline_asm = false;

  [[nodiscard]] bool is_word() const { return kind == Kind::word; }
  [[nodiscard]] bool is_dotted() const { return kind == Kind::dotted; }
};

// Splits PTX into tokens, which point into `text`, so it must outlive them. Throws an Error for an
// unterminated comment or string.
std::vector<Token> tokenize(std::string_view text);

// Throws an Error that reports `complaint` at a line of the PTX.
[[noreturn]] void throw_at(std::uint32_t line, const std::string& complaint);

}  // namespace gcache::ptx
