#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/stream.hpp"

namespace gcache::remote {

// Named objects in a folder, on a web server or in a bucket. Safe to use from many threads.
class Shelf {
 public:
  static std::unique_ptr<Shelf> at(const std::string& place);
  virtual ~Shelf() = default;

  // Returns its tag, which may be empty; nothing if it is absent. `restart` voids what `sink` has
  // had.
  virtual std::optional<std::string> get(const std::string& name, const Sink& sink,
                                         const std::function<void()>& restart) = 0;
  // False if the condition, as in Call, does not hold. A server may ignore it.
  virtual bool put(const std::string& name, std::string_view bytes,
                   const std::optional<std::string>& if_tagged) = 0;
};

}  // namespace gcache::remote
