// An entry is a head (request, inputs, the table of outputs) and a body (the outputs' bytes).
// Only the head is ever parsed, so an entry of any size moves between store and file as a stream.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <vector>

#include "base/stream.hpp"
#include "cache/input.hpp"
#include "cache/request.hpp"

namespace gcache {

// Eight bytes of the request's key, then eight of the hash of key and inputs. It is an address,
// which brings the entries of one request together; a hit compares the whole key.
using EntryId = std::array<char, 16>;
constexpr std::size_t id_key_bytes = 8;

inline bool has_key(const EntryId& id, const Digest& key) {
  return std::memcmp(id.data(), key.data(), id_key_bytes) == 0;
}

struct Output {
  std::string role;  // "cubin", "log", "lowered name", ...
  std::string name;  // tells outputs of one role apart
  std::string bytes;

  bool operator==(const Output&) const = default;
};

// Its bytes; null if there is none.
const std::string* find_output(const std::vector<Output>& outputs, std::string_view role,
                               std::string_view name = {});
bool any_holds(const std::vector<Output>& outputs, std::string_view text);

// Not part of the id. A reader keeps those it does not know. Signatures go here.
struct Attachment {
  std::string name;
  std::string bytes;

  bool operator==(const Attachment&) const = default;
};

// Where an NVRTC compile's roots and its compiler were. Only a hint, for retargeting.
constexpr std::string_view folders_attachment = "folders";
constexpr std::string_view signature_attachment = "signature";

// How an entry came to a store, which notes that beside the entry: no file can claim it.
enum class Origin : std::uint8_t { unverified = 0, made_here = 1, verified = 2 };

struct Entry {
  Request request;
  std::string inputs = encode_inputs({});
  std::uint64_t compile_milliseconds = 0;
  std::vector<Output> outputs;
  std::vector<Attachment> attachments;

  bool operator==(const Entry&) const = default;
};

// What an index knows of an entry.
struct Summary {
  EntryId id{};
  Label label;
  std::uint64_t size = 0;       // of the encoded entry
  std::uint64_t head_size = 0;  // of its part before the outputs
  std::uint64_t compile_milliseconds = 0;

  bool operator==(const Summary&) const = default;
};

// The order of entries in a file. Like kernels end up side by side, where they compress well.
bool comes_before(const Summary& a, const Summary& b);

// Without the id, which the formats keep apart.
void encode(Encoder& out, const Summary& summary);
Summary decode_summary(Decoder& in, const EntryId& id);

std::string encode_entry(const Entry& entry);

// Reads and checks the head at once, and the body when asked. Throws Damage.
class EntryReader {
 public:
  explicit EntryReader(std::unique_ptr<Reader> bytes);

  // The outputs' bytes are still empty.
  [[nodiscard]] const Entry& head() const { return entry_; }
  [[nodiscard]] const Digest& key() const { return key_; }
  [[nodiscard]] const Summary& summary() const { return summary_; }

  // Only one of these can be called, and once.
  Entry read_all();
  void copy_encoded(const Sink& sink);
  // Of two entries with one id, the one with the lower payload digest stays.
  Digest payload_digest();

  Origin origin = Origin::unverified;

 private:
  void decode_head();

  std::unique_ptr<Reader> bytes_;
  std::string head_size_;
  std::string head_;
  Entry entry_;
  std::vector<std::uint64_t> output_sizes_;
  Digest key_{};
  Summary summary_;
};

EntryReader reader_of(std::string encoded);

}  // namespace gcache
