#include "remote/shelf.hpp"

#include <mutex>

#include "base/atomic_file.hpp"
#include "base/errors.hpp"
#include "base/text.hpp"
#include "remote/http.hpp"

namespace gcache::remote {
namespace {

// Long after the compile has given up.
constexpr std::chrono::seconds agents_patience{60};
constexpr int agents_attempts = 2;

class FolderShelf : public Shelf {
 public:
  explicit FolderShelf(std::string folder) : folder_(std::move(folder)) {}

  std::optional<std::string> get(const std::string& name, const Sink& sink,
                                 const std::function<void()>& /*restart*/) override {
    const File file = File::try_open(path_of(name), O_RDONLY | O_NONBLOCK);
    if (!file && errno == ENOENT) return require_folder(), std::nullopt;
    if (!file) throw_errno("read", file.name());
    file.drain(sink);
    return tag_of(file.stamp());
  }

  bool put(const std::string& name, std::string_view bytes,
           const std::optional<std::string>& if_tagged) override {
    const std::string path = path_of(name);
    require_folder();
    make_folders(std::string(folder_of(path)));
    // Whoever can write the folder could lead us to a file of our own.
    struct stat link = {};
    if (lstat(path.c_str(), &link) == 0 && !S_ISREG(link.st_mode))
      throw Error(path + " is no plain file; remove it");
    AtomicFile output(path);
    const auto present = stamp_of(path);
    if (if_tagged && *if_tagged != (present ? tag_of(*present) : "")) return false;
    output.file().write(bytes);
    output.commit();
    return true;
  }

 private:
  static std::string tag_of(const Stamp& stamp) {
    return std::to_string(stamp.inode) + "-" + std::to_string(stamp.modified);
  }

  // It is not made, as it may be a mount that is missing.
  void require_folder() const {
    if (!stamp_of(folder_ + "/.")) throw_errno("use the folder", folder_);
  }

  [[nodiscard]] std::string path_of(const std::string& name) const {
    return folder_ + "/v1/" + name.substr(0, 2) + "/" + name;
  }

  std::string folder_;
};

class WebShelf : public Shelf {
 public:
  explicit WebShelf(const std::string& url) : address_(url) {}

  std::optional<std::string> get(const std::string& name, const Sink& sink,
                                 const std::function<void()>& restart) override {
    const HttpReply reply = send(name, {.sink = sink, .restart = restart});
    if (reply.is_absent()) return std::nullopt;
    if (!reply.succeeded()) throw_refusal("read", address_, reply);
    return reply.etag;
  }

  bool put(const std::string& name, std::string_view bytes,
           const std::optional<std::string>& if_tagged) override {
    HttpRequest request{.method = "PUT", .bytes = bytes};
    if (if_tagged) request.headers = {condition_for(*if_tagged)};
    const HttpReply reply = send(name, request);
    if (if_tagged && reply.status == 501) return put(name, bytes, {});
    if (if_tagged && (reply.is_conflict() || (!if_tagged->empty() && reply.is_absent())))
      return false;
    if (!reply.succeeded()) throw_refusal("write", address_, reply);
    return true;
  }

 private:
  HttpReply send(const std::string& name, const HttpRequest& request) {
    std::unique_lock guard(mutex_);
    if (idle_.empty()) idle_.emplace_back(agents_patience, agents_attempts);
    Http http = std::move(idle_.back());
    idle_.pop_back();
    guard.unlock();
    // In one folder, as many servers make none for a PUT.
    HttpReply reply = http.send(address_.extended("/v1-" + name), request);
    guard.lock();
    idle_.push_back(std::move(http));
    return reply;
  }

  Address address_;
  std::mutex mutex_;
  std::vector<Http> idle_;
};

}  // namespace

std::unique_ptr<Shelf> Shelf::at(const std::string& place) {
  if (is_url(place)) return std::make_unique<WebShelf>(place);
  if (place.starts_with('/')) return std::make_unique<FolderShelf>(place);
  throw_usage("GCACHE_REMOTE is neither an absolute path nor an http://, https:// or s3:// URL");
}

}  // namespace gcache::remote
