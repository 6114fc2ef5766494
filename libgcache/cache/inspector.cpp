#include "cache/inspector.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>

#include "base/file.hpp"
#include "base/parallel.hpp"
#include "base/signals.hpp"

namespace gcache {
namespace {

using State = std::optional<std::string>;

constexpr std::uint64_t large_file_bytes = 1 << 20;

// For a call that failed with its cause in errno.
State absent_or_unknown() { return means_absent(errno) ? State(absent_state) : std::nullopt; }

State presence_of(const std::optional<Stamp>& stamp) {
  if (!stamp) return absent_or_unknown();
  if (stamp->is_file()) return "f";
  return stamp->is_folder() ? "d" : "o";
}

State date_of(const std::string& path) {
  const auto stamp = stamp_of(path);
  if (!stamp) return absent_or_unknown();
  const auto seconds = static_cast<std::uint64_t>(stamp->modified / nanoseconds_per_second);
  return Encoder().number(stamp->size).number(seconds).take();
}

State link_of(const std::string& path) {
  std::array<char, PATH_MAX> target{};
  const ssize_t size = readlink(path.c_str(), target.data(), target.size());
  if (size >= 0) return "l" + std::string(target.data(), static_cast<std::size_t>(size));
  return errno == EINVAL ? presence_of(stamp_of(path)) : absent_or_unknown();
}

State listing_of(const std::string& path) {
  if (State presence = presence_of(stamp_of(path)); presence != "d") return presence;
  std::vector<std::string> names;
  try {
    for_each_name(path, [&](std::string_view name) { names.emplace_back(name); });
  } catch (const Error&) {
    return std::nullopt;
  }
  std::sort(names.begin(), names.end());
  return std::string(view(sha256(Encoder().texts(names).bytes())));
}

// Of two states of a file input.
bool same_bytes(std::string_view a, std::string_view b) {
  Decoder in(b);
  in.number();
  const std::size_t size = b.size() - in.rest().size() + sizeof(Digest);
  return size < b.size() && a.starts_with(b.substr(0, size));
}

// A digest, because values can be secrets and entries travel.
State variable_state(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return std::string(value == nullptr ? absent_state : view(sha256(value)));
}

// Compilers prefer $PWD to the resolved path, if it names the same folder.
State working_folder_state() {
  State path = real_path(".");
  const char* spelled = std::getenv("PWD");
  if (path && spelled != nullptr && spelled != *path && real_path(spelled) == path) {
    *path += std::string(" as ") + spelled;
  }
  return path;
}

}  // namespace

State Inspector::measure(const Input& input) {
  roots_.resolve(input.place, path_);
  const std::string& path = path_;
  switch (input.kind) {
    case InputKind::file:
      return measure_file(path, input.state);
    case InputKind::presence:
      return presence_of(walker_.stamp_of(path));
    case InputKind::date:
      return date_of(path);
    case InputKind::link:
      return link_of(path);
    case InputKind::real_path: {
      State resolved = real_path(path);
      return resolved ? roots_.with_name_for_path(*resolved) : absent_or_unknown();
    }
    case InputKind::listing:
      return listing_of(path);
    case InputKind::variable:
      return variable_state(path);
    case InputKind::root_path:
      return path;
    case InputKind::working_folder:
      return working_folder_state();
    case InputKind::shared_date:
      return measure_shared_date(path);
    case InputKind::fact:
      return facts_ ? facts_(path) : std::nullopt;
  }
  return std::nullopt;
}

State Inspector::measure_shared_date(const std::string& path) {
  const State date = date_of(path);
  if (!date) return std::nullopt;
  dates_seen_.push_back(*date);
  const auto first = std::find(dates_seen_.begin(), dates_seen_.end(), *date);
  return Encoder().number(static_cast<std::uint64_t>(first - dates_seen_.begin())).take();
}

State Inspector::measure_file(const std::string& path, std::string_view expected) {
  const std::uint64_t position = files_seen_++;
  const auto stamp = walker_.stamp_of(path);
  if (!stamp) return absent_or_unknown();
  if (!stamp->is_file()) return std::nullopt;
  Encoder state;
  state.number(stamp->size);
  if (!expected.empty() && !expected.starts_with(state.bytes())) return state.take();
  const auto digest = digest_of(path, *stamp);
  if (!digest) return std::nullopt;
  // `#pragma once` skips a second name of the same file, but not a copy.
  const std::uint64_t first = first_seen_at_.try_emplace(*stamp, position).first->second;
  return state.raw(view(*digest)).number(position - first).take();
}

std::optional<Digest> Inspector::digest_of(const std::string& path, const Stamp& stamp) {
  if (stamp.size >= large_file_bytes && !expected_.empty() && !memo_.knows(stamp)) {
    hash_large_files(std::exchange(expected_, {}));
  }
  for (const LargeFile& file : large_files_) {
    if (file.digest && file.stamp == stamp) return file.digest;
  }
  return memo_.digest(path, stamp);
}

void Inspector::hash_large_files(std::string_view inputs) try {
  for (InputCursor cursor(inputs); const Input* input = cursor.next();) {
    const std::uint64_t size = input->kind == InputKind::file ? Decoder(input->state).number() : 0;
    if (size < large_file_bytes) continue;
    std::string path = roots_.resolve(input->place);
    const auto stamp = stamp_of(path);
    if (stamp && stamp->is_file() && stamp->size == size)
      large_files_.push_back({std::move(path), *stamp, {}});
  }
  std::sort(large_files_.begin(), large_files_.end(),
            [](const LargeFile& a, const LargeFile& b) { return a.stamp.size > b.stamp.size; });
  // The threads may be in another's program.
  const SignalsHeld held;
  parallel_for(large_files_.size(), core_count(), [&](std::size_t index) {
    LargeFile& file = large_files_[index];
    file.digest = memo_.digest(file.path, file.stamp);
  });
} catch (const std::runtime_error&) {
  return;  // what is left is hashed in its turn
}

std::optional<std::string> Inspector::change_in(const Input& input) {
  const State now = measure(input);
  if (now == input.state) return std::nullopt;
  return describe(input, now);
}

std::string Inspector::describe(const Input& input, const State& now) const {
  const std::string& path = path_;
  if (!now) return path + " could not be checked";
  switch (input.kind) {
    case InputKind::variable:
      return "the environment variable " + path + " changed";
    case InputKind::root_path:
      return "the result depends on the path " + input.state + ", which is now " + *now;
    case InputKind::working_folder:
      return "the result depends on the working folder " + input.state + ", which is now " + *now;
    case InputKind::shared_date:
      return "whether " + path + " has the date of its twin changed, which #pragma once heeds";
    case InputKind::fact:
      return path + " changed";
    default:
      break;
  }
  if (*now == absent_state) return path + " is gone";
  if (input.state == absent_state) return path + " now exists, where the compiler found nothing";
  if (input.kind == InputKind::date) {
    return "the date of " + path + " changed, and debug information records it";
  }
  if (input.kind == InputKind::file && same_bytes(input.state, *now)) {
    return path + " became, or is no longer, a link to another of the headers";
  }
  return path + " changed";
}

}  // namespace gcache
