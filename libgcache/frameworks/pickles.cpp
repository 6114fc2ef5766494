// The opcodes are those of Python's module pickletools, for the protocols 2 to 5. A container is
// what torch.utils._appending_byte_serializer writes: a CRC-32 of the rest, and then numbers of
// eight bytes, most of which are the size of a field that follows. All of those are big-endian.
#include "frameworks/pickles.hpp"

#include "base/codec.hpp"
#include "base/text.hpp"
#include "frameworks/zlib.hpp"

namespace gcache::frameworks {
namespace {

using namespace std::string_view_literals;

constexpr unsigned max_nesting = 8;
constexpr std::size_t checksum_bytes = 4;
// No field is as long as 4 GiB, and none starts like this.
constexpr std::string_view start_of_a_number = "\0\0\0\0"sv;

std::optional<std::string> changed(std::string_view bytes, const StringChange& change,
                                   unsigned depth);

std::uint64_t big_endian(std::string_view bytes) {
  std::uint64_t value = 0;
  for (const char byte : bytes) value = value << 8 | static_cast<unsigned char>(byte);
  return value;
}

std::string as_big_endian(std::uint64_t value, std::size_t size) {
  std::string bytes(size, '\0');
  for (; size > 0; value >>= 8) bytes[--size] = static_cast<char>(value);
  return bytes;
}

// Returns the size that goes with the first group that has the opcode, or else 0.
std::size_t size_for(char opcode,
                     std::initializer_list<std::pair<std::string_view, std::size_t>> groups) {
  for (const auto& [opcodes, size] : groups) {
    if (opcodes.find(opcode) != opcodes.npos) return size;
  }
  return 0;
}

// Consumes the argument of an opcode, and returns it without its length.
std::string_view read_argument(char opcode, Decoder& in) {
  if (const std::size_t size =
          size_for(opcode, {{"Khq\x80\x82", 1}, {"M\x83", 2}, {"Jjr\x84", 4}, {"G\x95", 8}}))
    return in.raw(size);
  if (const std::size_t size =
          size_for(opcode, {{"CU\x8a\x8c", 1}, {"BTX\x8b", 4}, {"\x8d\x8e\x96", 8}})) {
    const std::string_view length = in.raw(size);
    return in.raw(big_endian(std::string(length.rbegin(), length.rend())));
  }
  std::size_t lines = size_for(opcode, {{"FILPSVgp", 1}, {"ci", 2}});
  constexpr std::string_view without_argument =
      "().012NQR]abdelostu}\x81\x85\x86\x87\x88\x89\x8f\x90\x91\x92\x93\x94\x97\x98";
  if (lines == 0 && without_argument.find(opcode) == without_argument.npos)
    throw Corruption("it is no pickle");
  for (; lines > 0; --lines) in.raw(std::min(in.rest().find('\n'), in.rest().size()) + 1);
  return {};
}

std::string changed_pickle(std::string_view bytes, const StringChange& change, unsigned depth) {
  Encoder out(bytes.size());
  Decoder in(bytes);
  for (char opcode = 0; opcode != '.';) {
    const std::string_view start = in.rest();
    opcode = in.raw(1)[0];
    const std::string_view argument = read_argument(opcode, in);
    // Frames only help the reader to buffer, and their sizes would be wrong.
    if (opcode == '\x95') continue;
    const bool is_string = contains("X\x8c\x8d", {&opcode, 1});
    const auto other = is_string                          ? change(argument)
                       : contains("BC\x8e", {&opcode, 1}) ? changed(argument, change, depth + 1)
                                                          : std::nullopt;
    if (other && *other != argument) {
      out.raw(is_string ? "X" : "B").u32(static_cast<std::uint32_t>(other->size())).raw(*other);
    } else {
      out.raw(start.substr(0, start.size() - in.rest().size()));
    }
  }
  if (!in.rest().empty()) throw Corruption("there is more than a pickle");
  return out.take();
}

std::string changed_container(std::string_view bytes, const StringChange& change, unsigned depth) {
  Decoder in(bytes);
  const std::uint64_t checksum = big_endian(in.raw(checksum_bytes));
  if (checksum != crc32_of(in.rest())) throw Corruption("it is no container");
  std::string fields;
  while (!in.rest().empty()) {
    const std::uint64_t number = big_endian(in.raw(8));
    const bool is_size = !in.rest().empty() && !in.rest().starts_with(start_of_a_number);
    const std::string_view field = is_size ? in.raw(number) : "";
    const auto other = changed(field, change, depth + 1);
    fields.append(as_big_endian(other ? other->size() : number, 8)).append(other ? *other : field);
  }
  return as_big_endian(crc32_of(fields), checksum_bytes) + fields;
}

bool starts_as_pickle(std::string_view bytes) {
  return bytes.size() > 2 && bytes[0] == '\x80' && bytes[1] >= 2 && bytes[1] <= 5;
}

bool starts_as_container(std::string_view bytes) {
  // A pickle's first frame has its size there, but lowest byte first.
  const bool has_frame = starts_as_pickle(bytes) && bytes[2] == '\x95';
  return bytes.size() > checksum_bytes && !has_frame &&
         bytes.substr(checksum_bytes).starts_with(start_of_a_number);
}

std::optional<std::string> changed(std::string_view bytes, const StringChange& change,
                                   unsigned depth) try {
  if (depth > max_nesting || !may_be_pickled(bytes)) return std::nullopt;
  // Other bytes can pass for a pickle, such as those of a tensor. They must stay as they are.
  bool has_changed = false;
  const auto noting = [&](std::string_view text) {
    std::string other = change(text);
    has_changed = has_changed || other != text;
    return other;
  };
  std::string result = starts_as_container(bytes) ? changed_container(bytes, noting, depth)
                                                  : changed_pickle(bytes, noting, depth);
  return has_changed ? std::move(result) : std::string(bytes);
} catch (const Corruption&) {
  return std::nullopt;
}

}  // namespace

bool may_be_pickled(std::string_view start) {
  return starts_as_pickle(start) || starts_as_container(start);
}

std::optional<std::string> with_strings_changed(std::string_view bytes,
                                                const StringChange& change) {
  return changed(bytes, change, 0);
}

}  // namespace gcache::frameworks
