// An entry is one cached compile. Its encoding, which gcache-jkt(5) specifies, has a head (the
// request, the manifest, the table of outputs and the attachments) and a body (the outputs' bytes).
// Only the head is ever parsed, so an entry of any size can be streamed between a store and a file.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <vector>

#include "base/blob.hpp"
#include "base/units.hpp"
#include "cache/manifest.hpp"
#include "cache/request.hpp"

namespace gcache {

// The first eight bytes of the request's key, followed by eight bytes of the hash of the key and
// the manifest. The entries of one request thus sort together. An id is only an address: a hit
// compares the whole key.
using EntryId = std::array<char, 16>;
constexpr std::size_t id_key_bytes = 8;

// Returns whether `id` can belong to `key`. Only the first id_key_bytes are compared.
inline bool has_key(const EntryId& id, const Digest& key) {
  return std::memcmp(id.data(), key.data(), id_key_bytes) == 0;
}

// One thing that a compile produced. gcache-jkt(5) lists the roles for each compiler.
struct Output {
  std::string role;  // "cubin", "log", "lowered name", ...
  std::string name;  // tells outputs of one role apart
  Blob bytes;

  bool operator==(const Output&) const = default;
};

// Returns the bytes of the output with this role and name, or null if there is none. The bytes are
// read into memory, and belong to `outputs`.
const std::string* find_output(const std::vector<Output>& outputs, std::string_view role,
                               std::string_view name = {});
bool any_output_contains(const std::vector<Output>& outputs, std::string_view text);

// Extra data of an entry, such as a signature. Attachments do not affect the id, and a reader
// preserves those that it does not know.
struct Attachment {
  std::string name;
  std::string bytes;

  bool operator==(const Attachment&) const = default;
};

// This attachment records where the prefixes and the compiler of an NVRTC compile were. It is only
// a hint for `gcache retarget`.
constexpr std::string_view directories_attachment = "folders";
constexpr std::string_view signature_attachment = "signature";
// The ids of the stages from which the entry was made, one after the other.
constexpr std::string_view stages_attachment = "stages";
// This says where a path in the outputs comes from, in the words that `gcache why` shows.
constexpr std::string_view path_origin_attachment = "origin of paths";

// How an entry reached a store: from elsewhere without a check of its signature, from a local
// compile, or with a trusted signature. The store records this outside the encoded entry, so a .jkt
// file cannot claim an origin.
enum class Origin : std::uint8_t { unverified = 0, made_here = 1, verified = 2 };

struct Entry {
  Request request;
  std::string manifest = encode_manifest({});  // decode it with ManifestReader
  std::uint64_t compile_milliseconds = 0;
  std::vector<Output> outputs;
  std::vector<Attachment> attachments;

  bool operator==(const Entry&) const = default;
};

// What an index records about an entry, so that it can be listed without being read.
struct Summary {
  EntryId id{};
  Label label;
  std::uint64_t size = 0;       // of the encoded entry
  std::uint64_t head_size = 0;  // of its part before the outputs
  std::uint64_t compile_milliseconds = 0;

  bool operator==(const Summary&) const = default;
};

// Defines the order of entries in a .jkt file: by compiler, name, architectures and id. That puts
// similar kernels side by side, where they compress well.
bool comes_before(const Summary& a, const Summary& b);

// A summary is encoded without its id, which the file formats store separately. decode_summary
// throws Corruption.
void encode(Encoder& out, const Summary& summary);
Summary decode_summary(Decoder& in, const EntryId& id);

// Returns the head followed by the body. The result shares the outputs' bytes instead of copying
// them.
Blob encode_entry(const Entry& entry);

// Reads one encoded entry. The constructor reads and decodes the head, apart from the manifest's
// contents, and the body is read only on request. Throws Corruption for bad bytes, and Error for a
// failed read. An EntryReader is not thread-safe.
class EntryReader {
 public:
  // Each call of `open` must return a new reader at the start of the encoded entry. Large outputs
  // from read_all() keep a copy of `open`, and may call it after this object is gone.
  explicit EntryReader(std::function<std::unique_ptr<Reader>()> open);

  // Returns the entry without its outputs' bytes. Do not use it after read_all().
  [[nodiscard]] const Entry& head() const { return entry_; }
  [[nodiscard]] const Digest& key() const { return key_; }
  [[nodiscard]] const Summary& summary() const { return summary_; }

  // Each of the next three functions consumes the body, so call only one of them, and only once.
  //
  // read_all() reads every byte, so an entry that it returns is intact. It keeps up to `most_held`
  // bytes of outputs in memory. The other outputs are read again when they are used.
  Entry read_all(std::uint64_t most_held = 32 * mebibyte);
  // Passes the whole encoded entry to `sink`. Corruption may be found only after `sink` has
  // received some or all of the bytes.
  void copy_encoded(const Sink& sink);
  // Returns the SHA-256 of the encoded entry, which breaks a tie between duplicates (see Rank).
  Digest payload_digest();

  // Whoever opens the entry sets this, and write_entry_file records it.
  Origin origin = Origin::unverified;

 private:
  void decode_head();

  std::function<std::unique_ptr<Reader>()> open_;
  std::unique_ptr<Reader> bytes_;
  std::string head_size_;
  std::string head_;
  Entry entry_;
  std::vector<std::uint64_t> output_sizes_;
  Digest key_{};
  Summary summary_;
};

EntryReader reader_of(Blob encoded);
inline EntryReader reader_of(const Entry& entry) { return reader_of(encode_entry(entry)); }

}  // namespace gcache
