#include "jkt/archive.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/zstd.hpp"

namespace gcache::jkt {
namespace {

// The index is at the end, so a stream has to be kept somewhere before it can be read.
File spool(const File& stream) {
  std::string start(header_bytes, '\0');
  start.resize(stream.read(start.data(), start.size()));
  check_header(start, stream.name());
  File copy = File::temporary();
  copy.write(start);
  stream.drain([&](std::string_view piece) { copy.write(piece); });
  copy.set_name(stream.name());
  return copy;
}

}  // namespace

void refuse(const std::string& name, const Damage& damage) {
  throw Error(name + " is damaged: " + damage.what() + "; fetch or save it again");
}

struct Archive::Contents {
  struct Location {
    const Summary* entry;
    PerStream<std::uint64_t> offsets;
  };

  explicit Contents(File opened) : file(std::move(opened)), index(read_tail(file)) {
    for (const Block& block : index.blocks) blocks[block.stream].push_back(&block);
    by_id.reserve(index.entries.size());
    for (const Summary& entry : index.entries) {
      by_id.push_back({&entry, sizes});
      for (const Stream stream : {heads, bodies}) sizes[stream] += stream_sizes(entry)[stream];
    }
    std::sort(by_id.begin(), by_id.end(),
              [](const Location& a, const Location& b) { return id_of(a) < id_of(b); });
    const auto same = [](const Location& a, const Location& b) { return id_of(a) == id_of(b); };
    if (std::adjacent_find(by_id.begin(), by_id.end(), same) != by_id.end()) {
      throw Damage("it lists an entry twice");
    }
  }

  static std::string_view id_of(const Location& location) { return view(location.entry->id); }

  [[nodiscard]] auto first_from(std::string_view id) const {
    return std::partition_point(by_id.begin(), by_id.end(),
                                [&](const Location& location) { return id_of(location) < id; });
  }

  File file;
  Index index;
  PerStream<std::vector<const Block*>> blocks;
  PerStream<std::uint64_t> sizes{};
  std::vector<Location> by_id;
};

// The bytes of one entry: a range of each stream, which may cross blocks.
class Archive::Span : public Reader {
 public:
  Span(Archive& archive, const Contents::Location& location)
      : archive_(archive), offsets_(location.offsets), left_(stream_sizes(*location.entry)) {}

  std::string_view next(std::size_t most) override {
    const Stream stream = left_[heads] > 0 ? heads : bodies;
    if (left_[stream] == 0) return {};
    const std::uint64_t block_size = archive_.contents_->index.block_size;
    block_.reset();
    block_ = archive_.block(stream, offsets_[stream] / block_size);
    const std::string_view piece = std::string_view(*block_).substr(
        offsets_[stream] % block_size, std::min<std::uint64_t>(most, left_[stream]));
    offsets_[stream] += piece.size();
    left_[stream] -= piece.size();
    return piece;
  }

 private:
  Archive& archive_;
  PerStream<std::uint64_t> offsets_;
  PerStream<std::uint64_t> left_;
  std::shared_ptr<const std::string> block_;
};

std::unique_ptr<Archive> Archive::open_path(const std::string& path) {
  if (path == "-" && isatty(STDIN_FILENO) != 0) {
    throw_usage("standard input is a terminal; pipe a .jkt file into it, or name one");
  }
  File file =
      path == "-" ? File::duplicate(STDIN_FILENO, "standard input") : File::open(path, O_RDONLY);
  if (!file.stamp().is_file()) {
    try {
      file = spool(file);
    } catch (const Damage& damage) {
      refuse(file.name(), damage);
    }
  }
  return open_file(std::move(file));
}

std::unique_ptr<Archive> Archive::open_file(File file) {
  const std::string name = file.name();
  try {
    check_header(file.read_at(0, header_bytes), name);
    return std::unique_ptr<Archive>(new Archive(std::make_shared<Contents>(std::move(file))));
  } catch (const Damage& damage) {
    refuse(name, damage);
  }
}

std::unique_ptr<Archive> Archive::second_view() const {
  std::unique_ptr<Archive> second(new Archive(contents_));
  second->origin_ = origin_;
  return second;
}

std::string Archive::name() const { return contents_->file.name(); }

std::uint64_t Archive::file_size() const { return contents_->file.stamp().size; }

std::shared_ptr<const std::vector<Summary>> Archive::list() {
  return {contents_, &contents_->index.entries};
}

std::vector<EntryId> Archive::find(const Digest& key) {
  std::vector<EntryId> ids;
  for (auto found = contents_->first_from(view(key).substr(0, id_key_bytes));
       found != contents_->by_id.end() && has_key(found->entry->id, key); ++found) {
    ids.push_back(found->entry->id);
  }
  return ids;
}

std::optional<EntryReader> Archive::open(const EntryId& id) {
  const auto found = contents_->first_from(view(id));
  if (found == contents_->by_id.end() || found->entry->id != id) return std::nullopt;
  EntryReader entry = open_listed(std::make_unique<Span>(*this, *found), *found->entry);
  check_inputs(entry.head().inputs);
  entry.origin = origin_;
  return entry;
}

std::shared_ptr<const std::string> Archive::block(Stream stream, std::size_t number) {
  const std::lock_guard guard(mutex_);
  std::shared_ptr<const std::string>& kept = kept_[stream];
  if (kept && kept_numbers_[stream] == number) return kept;
  kept.reset();
  const Block& listed = *contents_->blocks[stream].at(number);
  const std::string frame = contents_->file.read_at(listed.offset, listed.frame_size);
  if (sha256(frame) != listed.frame_digest) {
    throw Damage("the checksum of the block at byte " + std::to_string(listed.offset) +
                 " is wrong");
  }
  const std::uint64_t block_size = contents_->index.block_size;
  const std::uint64_t size = std::min(block_size, contents_->sizes[stream] - number * block_size);
  kept = std::make_shared<const std::string>(decompress(frame, size));
  kept_numbers_[stream] = number;
  return kept;
}

}  // namespace gcache::jkt
