#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cache/compilation.hpp"
#include "cache/store.hpp"

namespace gcache {

struct Answer {
  Product product;
  Event event;
};

// The lookup-or-compile path, which every compiler shares. Safe to use from many threads.
//
// Trouble with the store or a file never fails a compile: it costs the compile its hit or its
// entry, and goes to `warn`.
class Engine {
 public:
  using Warn = std::function<void(const std::string&)>;

  // `files` are asked after the store, and only read.
  Engine(Store& store, std::vector<Collection*> files, Warn warn)
      : store_(store), files_(std::move(files)), warn_(std::move(warn)) {}

  Answer get(Compilation& compilation);

 private:
  void look_up(const Request& request, const Compilation& compilation, Answer& answer);
  void try_entry(Collection& collection, const EntryId& id, const Digest& key,
                 const Compilation& compilation, Answer& answer);
  void compile_once(Compilation& compilation, const Request& request, Answer& answer);
  void keep(Compilation& compilation, const Request& request, Answer& answer);
  void tolerate(Event& event, const std::function<void()>& step);

  Store& store_;
  std::vector<Collection*> files_;
  Warn warn_;
};

}  // namespace gcache
