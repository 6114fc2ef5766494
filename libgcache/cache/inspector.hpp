#pragma once

#include <cstdint>
#include <memory_resource>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/file.hpp"
#include "cache/digest_memo.hpp"
#include "cache/input.hpp"
#include "cache/roots.hpp"

namespace gcache {

// The state of a presence input where there is nothing.
constexpr std::string_view absent_state;

// Measures inputs as they are now. Recording an entry and checking one both come through here, so
// the two cannot disagree. Use one for one list of inputs, in the list's order.
class Inspector {
 public:
  using Facts = std::function<std::optional<std::string>(const std::string&)>;

  Inspector(const Roots& roots, DigestMemo& memo, Facts facts = {})
      : roots_(roots), memo_(memo), facts_(std::move(facts)) {}

  // Names the encoded list that is about to be checked. If one of its large files has to be hashed,
  // all of them then are, on all cores: on a new machine the compilers are most of a hit's time.
  void expect(std::string_view inputs) { expected_ = inputs; }

  // Nothing if the state cannot be told. A file whose size differs from the one in `input.state`,
  // if that is set, is not opened.
  std::optional<std::string> measure(const Input& input);

  // How the input differs from its recorded state, for `why`; nothing if it still stands.
  std::optional<std::string> change_in(const Input& input);

  // The local path of the input that was measured last.
  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::optional<std::string> measure_file(const std::string& path, std::string_view expected);
  std::optional<Digest> digest_of(const std::string& path, const Stamp& stamp);
  void hash_large_files(std::string_view inputs);
  std::optional<std::string> measure_shared_date(const std::string& path);
  [[nodiscard]] std::string describe(const Input& input,
                                     const std::optional<std::string>& now) const;

  struct LargeFile {
    std::string path;
    Stamp stamp;
    std::optional<Digest> digest;
  };
  struct SameFile {
    std::size_t operator()(const Stamp& stamp) const { return stamp.inode; }
    bool operator()(const Stamp& a, const Stamp& b) const { return a.same_file(b); }
  };

  const Roots& roots_;
  DigestMemo& memo_;
  Facts facts_;
  std::string path_;
  StampWalker walker_;
  std::string_view expected_;
  std::vector<LargeFile> large_files_;
  std::vector<std::string> dates_seen_;
  std::uint64_t files_seen_ = 0;
  std::pmr::monotonic_buffer_resource arena_;
  std::pmr::unordered_map<Stamp, std::uint64_t, SameFile, SameFile> first_seen_at_{&arena_};
};

}  // namespace gcache
