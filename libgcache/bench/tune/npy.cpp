// The format is a magic string, two bytes of version, the size of a header, and that header: a
// Python dictionary such as {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }.
#include "bench/tune/npy.hpp"

#include "base/codec.hpp"
#include "base/text.hpp"

namespace gcache::bench {
namespace {

constexpr std::string_view npy_magic = "\x93NUMPY";
constexpr std::size_t max_npy_header_bytes = 64 << 10;

std::string_view text_between(std::string_view text, std::string_view open, char close) {
  const std::size_t start = text.find(open);
  if (start == std::string_view::npos)
    throw Error("its header is not that of an array of plain numbers");
  text.remove_prefix(start + open.size());
  return text.substr(0, text.find(close));
}

NpyArray array_in(std::string_view start, std::uint64_t file_bytes) {
  Decoder in(start.substr(npy_magic.size()));
  const bool is_first_version = in.raw(2)[0] == 1;
  std::string header(
      in.raw(is_first_version ? Decoder(std::string(in.raw(2)).append(2, '\0')).u32() : in.u32()));
  std::erase(header, ' ');

  const std::string type(text_between(header, "'descr':'", '\''));
  const auto bytes = type.size() > 2 ? parse_number(type.substr(2)) : std::nullopt;
  if (!bytes || *bytes == 0 || *bytes > 8 || type[0] == '>' ||
      !contains("biuf", type.substr(1, 1))) {
    throw Error("its type " + printable(type) +
                " is no little-endian integer or float of up to 8 bytes");
  }
  NpyArray array{(type[1] == 'b' ? 'u' : type[1]) + std::to_string(8 * *bytes), 1,
                 start.size() - in.rest().size()};
  const std::uint64_t room = (file_bytes - array.offset) / *bytes;
  for (const std::string_view word : split(text_between(header, "'shape':(", ')'), ',')) {
    const auto extent = word.empty() ? 1 : parse_number(word);
    if (!extent || (*extent > 0 && array.count > room / *extent))
      throw Error("it is shorter than its shape says");
    array.count *= *extent;
  }
  if (contains(header, "'fortran_order':True")) {
    throw Error("it is in Fortran order; save numpy.ascontiguousarray of it, or its transpose");
  }
  return array;
}

}  // namespace

std::optional<NpyArray> read_npy_header(const File& file) try {
  const std::string start = file.read_at(0, max_npy_header_bytes);
  if (start.starts_with(npy_magic)) return array_in(start, file.stamp().size);
  if (ends_with_any(file.name(), {".npy", ".npz"})) throw Error("it is not what numpy.save writes");
  return std::nullopt;
} catch (const Error& error) {
  throw Error("cannot use " + file.name() + ": " + error.what());
}

}  // namespace gcache::bench
