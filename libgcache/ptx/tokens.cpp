#include "ptx/tokens.hpp"

#include <algorithm>

#include "gcache/error.hpp"

namespace gcache::ptx {
namespace {

bool is_decimal(char letter) { return letter >= '0' && letter <= '9'; }

bool is_in_word(char letter) {
  return is_decimal(letter) || (letter >= 'a' && letter <= 'z') ||
         (letter >= 'A' && letter <= 'Z') || letter == '_' || letter == '$';
}

Token::Kind kind_at(std::string_view rest) {
  if (rest[0] == '"') return Token::Kind::string;
  if (is_decimal(rest[0])) return Token::Kind::number;
  const bool word_follows = rest.size() > 1 && is_in_word(rest[1]);
  if (is_in_word(rest[0]) || (rest[0] == '%' && word_follows)) return Token::Kind::word;
  return rest[0] == '.' && word_follows ? Token::Kind::dotted : Token::Kind::mark;
}

std::size_t string_length(std::string_view rest, std::uint32_t line) {
  for (std::size_t at = 1; at < rest.size() && rest[at] != '\n'; ++at) {
    if (rest[at] == '"') return at + 1;
    if (rest[at] == '\\') ++at;
  }
  throw_at(line, "a string has no end");
}

std::size_t length_of(Token::Kind kind, std::string_view rest, std::uint32_t line) {
  if (kind == Token::Kind::string) return string_length(rest, line);
  std::size_t length = 1;
  while (kind != Token::Kind::mark && length < rest.size()) {
    if (kind == Token::Kind::dotted && rest.substr(length).starts_with("::")) {
      length += 2;
    } else if (is_in_word(rest[length]) || (kind == Token::Kind::number && rest[length] == '.')) {
      ++length;
    } else {
      break;
    }
  }
  return length;
}

}  // namespace

std::vector<Token> tokenize(std::string_view text) {
  std::vector<Token> tokens;
  std::uint32_t line = 1;
  bool is_inline_asm = false;
  while (!text.empty()) {
    std::size_t length = 1;
    if (text.starts_with("//") || text[0] == '#') {
      length = std::min(text.find('\n'), text.size());
      if (text.starts_with("// begin inline asm")) is_inline_asm = true;
      if (text.starts_with("// end inline asm")) is_inline_asm = false;
    } else if (text.starts_with("/*")) {
      length = text.find("*/", 2);
      if (length == std::string_view::npos) throw_at(line, "a comment has no end");
      length += 2;
    } else if (static_cast<unsigned char>(text[0]) > ' ') {
      const Token::Kind kind = kind_at(text);
      length = length_of(kind, text, line);
      tokens.push_back({text.substr(0, length), line, kind, is_inline_asm});
    }
    line += static_cast<std::uint32_t>(std::count(text.begin(), text.begin() + length, '\n'));
    text.remove_prefix(length);
  }
  return tokens;
}

void throw_at(std::uint32_t line, const std::string& complaint) {
  throw Error("line " + std::to_string(line) + " of the PTX: " + complaint);
}

}  // namespace gcache::ptx
