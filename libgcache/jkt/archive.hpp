#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "cache/collection.hpp"
#include "jkt/format.hpp"

namespace gcache::jkt {

// A .jkt read in place. Opening reads only the index. The block read last of each stream is kept,
// so going through the entries in order decompresses each block once.
class Archive : public Collection {
 public:
  // "-" is standard input. Throws an Error that names the file and what is wrong with it.
  static std::unique_ptr<Archive> open_path(const std::string& path);
  // The same for a regular file that is open already.
  static std::unique_ptr<Archive> open_file(File file);

  // The same file with blocks of its own, for a thread that reads another part of it.
  [[nodiscard]] std::unique_ptr<Archive> second_view() const;

  [[nodiscard]] std::string name() const override;
  std::shared_ptr<const std::vector<Summary>> list() override;
  std::vector<EntryId> find(const Digest& key) override;
  std::optional<EntryReader> open(const EntryId& id) override;
  bool heal(const EntryId& /*id*/) override { return false; }

  [[nodiscard]] std::uint64_t file_size() const;
  // Of every entry that is opened from now on.
  void set_origin(Origin origin) { origin_ = origin; }

 private:
  struct Contents;
  class Span;

  explicit Archive(std::shared_ptr<const Contents> contents) : contents_(std::move(contents)) {}
  std::shared_ptr<const std::string> block(Stream stream, std::size_t number);

  std::shared_ptr<const Contents> contents_;
  Origin origin_ = Origin::unverified;
  std::mutex mutex_;
  PerStream<std::size_t> kept_numbers_{};
  PerStream<std::shared_ptr<const std::string>> kept_;
};

// Turns damage in the file `name` into the error that its user sees.
[[noreturn]] void refuse(const std::string& name, const Damage& damage);

}  // namespace gcache::jkt
