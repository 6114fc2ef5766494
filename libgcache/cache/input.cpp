#include "cache/input.hpp"

#include <algorithm>
#include <tuple>

#include "cache/limits.hpp"

namespace gcache {

void normalize(std::vector<Input>& inputs) {
  std::sort(inputs.begin(), inputs.end(), [](const Input& a, const Input& b) {
    return std::tie(a.kind, a.place.root, a.place.path) <
           std::tie(b.kind, b.place.root, b.place.path);
  });
  inputs.erase(std::unique(inputs.begin(), inputs.end()), inputs.end());
}

std::string encode_inputs(const std::vector<Input>& inputs) {
  Encoder out;
  out.number(inputs.size());
  std::string_view previous;
  for (const Input& input : inputs) {
    const std::string_view path = input.place.path;
    const auto shared = static_cast<std::size_t>(
        std::mismatch(path.begin(), path.end(), previous.begin(), previous.end()).first -
        path.begin());
    out.number(static_cast<std::uint8_t>(input.kind)).text(input.place.root);
    out.number(shared).text(path.substr(shared)).text(input.state);
    previous = path;
  }
  return out.take();
}

void check_inputs(std::string_view encoded) {
  InputCursor inputs(encoded);
  while (inputs.next() != nullptr) continue;
}

InputCursor::InputCursor(std::string_view encoded)
    : in_(encoded), left_(in_.count(limits::inputs, "the number of inputs")) {}

const Input* InputCursor::next() {
  if (left_ == 0) {
    in_.expect_end();
    return nullptr;
  }
  --left_;
  std::string& path = current_.place.path;
  current_.kind = static_cast<InputKind>(in_.number(255, "the kind of an input"));
  current_.place.root = in_.text();
  path.resize(in_.number(path.size(), "the shared start of a path"));
  path += in_.text();
  current_.state = in_.text();
  path_bytes_ += path.size();
  Decoder::within(path_bytes_, limits::input_path_bytes, "the length of all input paths");
  return &current_;
}

}  // namespace gcache
