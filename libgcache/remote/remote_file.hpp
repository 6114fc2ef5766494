#pragma once

#include "base/writers_lock.hpp"
#include "gcache/gcache.hpp"
#include "remote/schemes.hpp"

namespace gcache::remote {

// Thrown when there is no file at a URL.
struct Absent : Error {
  using Error::Error;
};

// A file at a URL, which is downloaded whole and replaced atomically. To update it safely, call
// download, guard_against_other_writers and upload, and start again if upload returns false.
//
// Every function throws Error if the server cannot be reached or refuses the request. Not
// thread-safe.
class RemoteFile {
 public:
  // If `timeout` is given, all attempts at a request together wait that long for progress.
  // Otherwise each attempt waits ten times Settings::remote_timeout. Throws a usage error if the
  // URL does not name a file.
  RemoteFile(const std::string& url, const Settings& settings, Timeout timeout = {});
  // Takes ownership of a store that is already open. `name` is used in messages.
  RemoteFile(std::unique_ptr<ObjectStore> store, std::string name)
      : store_(std::move(store)), name_(std::move(name)) {}

  // Returns the URL without its secrets, for messages.
  [[nodiscard]] const std::string& name() const { return name_; }

  // Downloads the file into `copy`, which must be empty. `check_start` is called with the first 64
  // bytes, if there are that many, and may throw to abort the download. Throws Absent if there is
  // no such file.
  void download(const File& copy, const Sink& check_start);

  // Makes later uploads succeed only if the file is still as the last download found it. Call it
  // after a download, including one that threw Absent. Returns false if the server cannot be relied
  // on to enforce this.
  bool guard_against_other_writers();

  // Replaces the remote file with the contents of `file`. Returns false if the guard above is in
  // place and another writer has changed the file.
  bool upload(const File& file);

 private:
  std::unique_ptr<ObjectStore> store_;
  std::string name_;
  std::optional<ObjectStore::Version> downloaded_;
  std::optional<ObjectStore::Conditions> conditions_;
  std::optional<ObjectStore::Version> if_version_;
};

}  // namespace gcache::remote
