#include "cache/counter_file.hpp"

#include "base/lease.hpp"
#include "base/shared_permissions.hpp"
#include "base/text.hpp"

namespace gcache {
namespace {

constexpr std::size_t counters_bytes = 4096;

// The file has lines of "VALUE NAME", and an empty line ends them. One write can therefore replace
// them all without truncating the file, however long the old text was.
CounterValues read_counters(const File& file) {
  CounterValues counters;
  const std::string text = file.read_at(0, counters_bytes);
  for (const std::string_view line : split(text, '\n')) {
    const std::size_t space = line.find(' ');
    const auto value = parse_number(line.substr(0, space));
    if (!value || space == std::string_view::npos) break;
    counters[printable(line.substr(space + 1))] = *value;
  }
  return counters;
}

}  // namespace

CounterValues CounterFile::read() const {
  const File file = File::try_open(directory_ + "/counters", O_RDONLY | O_NONBLOCK);
  return file ? read_counters(file) : CounterValues();
}

void CounterFile::update(const std::function<void(CounterValues&)>& change) const {
  const std::string path = directory_ + "/counters";
  File file = File::try_open(path, O_RDWR | O_NOFOLLOW | O_NONBLOCK);
  if (!file) {
    make_shared_directories(directory_);
    file = open_shared(path, O_RDWR);
  }
  const FileLock lock(file);
  CounterValues counters = read_counters(file);
  change(counters);
  std::string text;
  for (const auto& [name, value] : counters) text += std::to_string(value) + " " + name + "\n";
  file.write_at(0, text + "\n");
}

}  // namespace gcache
