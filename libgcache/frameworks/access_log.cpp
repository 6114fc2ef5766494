#include "frameworks/access_log.hpp"

#include <sys/mman.h>

#include <cstring>

#include "base/environment.hpp"
#include "base/errors.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace gcache::frameworks {
namespace {

constexpr const char* access_log_name = "gcache access log";

File open_outer_log() {
  const auto path = get_env(access_log_variable);
  if (!path || !contains(link_target(*path).value_or(""), access_log_name)) return {};
  return File::try_open(*path, O_WRONLY | O_APPEND);
}

}  // namespace

AccessLog::AccessLog() : file_(File::in_memory(access_log_name)), outer_(open_outer_log()) {
  file_.truncate(sizeof(AccessHead));
  void* memory =
      mmap(nullptr, sizeof(AccessHead), PROT_READ | PROT_WRITE, MAP_SHARED, file_.descriptor(), 0);
  if (memory == MAP_FAILED) throw_errno("map", file_.name());
  head_ = static_cast<AccessHead*>(memory);
  head_->magic = AccessHead::expected_magic;
  head_->jax = AccessHead::no_framework;
  const FileRecord own{FileAccess::carrier, 0, getpid()};
  if (outer_) outer_.write({reinterpret_cast<const char*>(&own), sizeof own});
}

AccessLog::~AccessLog() { munmap(head_, sizeof(AccessHead)); }

void AccessLog::read(const std::function<void(const FileRecord&, std::string_view)>& visit) {
  // The longest text is a variable, which Linux limits to 128 KiB when a program starts.
  std::size_t chunk = mebibyte;
  for (const std::uint64_t end = file_.stamp().size; read_bytes_ < end;) {
    const std::string bytes = file_.read_at(read_bytes_, std::min(chunk, end - read_bytes_));
    std::string_view rest = bytes;
    FileRecord record;
    while (rest.size() >= sizeof record) {
      std::memcpy(&record, rest.data(), sizeof record);
      if (rest.size() - sizeof record < record.size) break;
      visit(record, rest.substr(sizeof record, record.size));
      rest.remove_prefix(sizeof record + record.size);
    }
    const std::size_t done = bytes.size() - rest.size();
    // The last record is still being written, or is longer than a chunk.
    if (done == 0 && bytes.size() < chunk) break;
    if (done == 0) chunk *= 2;
    if (outer_) outer_.write(std::string_view(bytes).substr(0, done));
    read_bytes_ += done;
    fallocate(file_.descriptor(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, sizeof(AccessHead),
              static_cast<off_t>(read_bytes_ - sizeof(AccessHead)));
  }
}

}  // namespace gcache::frameworks
