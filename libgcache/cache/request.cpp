#include "cache/request.hpp"

#include "base/text.hpp"
#include "cache/limits.hpp"

namespace gcache {
namespace {

enum SourceForm : std::uint8_t { digest_only = 0, with_text = 1 };

void encode_request(Encoder& out, const Request& request, bool keep_texts) {
  encode(out, request.label);
  out.raw(view(request.compiler_digest)).number(request.arguments.size());
  for (const Argument& argument : request.arguments) {
    out.text(argument.role)
        .text(argument.text)
        .text(argument.location.prefix)
        .text(argument.location.path);
  }
  out.number(request.sources.size());
  for (const Source& source : request.sources) {
    out.text(source.name);
    if (keep_texts && source.text) {
      out.number(with_text).text(*source.text);
    } else {
      out.number(digest_only).raw(view(source.digest));
    }
  }
}

Source decode_source(Decoder& in) {
  std::string name(in.text());
  if (in.number(with_text, "the form of a source") == with_text) {
    return Source::of(std::move(name), std::string(in.text()));
  }
  return {std::move(name), in.array<sizeof(Digest)>(), std::nullopt};
}

}  // namespace

Source Source::of(std::string name, std::string text) {
  const Digest digest = sha256(text);
  return {std::move(name), digest, std::move(text)};
}

std::vector<std::string> split_archs(std::string_view archs) {
  if (archs.empty()) return {};
  const auto parts = split(archs, ',');
  return {parts.begin(), parts.end()};
}

Digest Request::key() const {
  Encoder out;
  encode_request(out, *this, false);
  return sha256(out.bytes());
}

void encode(Encoder& out, const Label& label) {
  out.text(label.compiler).text(label.name).text(label.archs);
}

Label decode_label(Decoder& in) {
  const auto text = [&] {
    return std::string(in.raw(in.number(limits::label_text_bytes, "the length of a name")));
  };
  return {text(), text(), text()};
}

void encode(Encoder& out, const Request& request) { encode_request(out, request, true); }

Request decode_request(Decoder& in) {
  Request request;
  request.label = decode_label(in);
  request.compiler_digest = in.array<sizeof(Digest)>();
  request.arguments.resize(in.count(limits::list_items, "the number of arguments"));
  for (Argument& argument : request.arguments) {
    argument.role = in.text();
    argument.text = in.text();
    argument.location.prefix = in.text();
    argument.location.path = in.text();
  }
  request.sources.resize(in.count(limits::list_items, "the number of sources"));
  for (Source& source : request.sources) source = decode_source(in);
  return request;
}

}  // namespace gcache
