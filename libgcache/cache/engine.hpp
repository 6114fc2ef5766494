#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cache/compilation.hpp"
#include "cache/store.hpp"
#include "cache/tier.hpp"
#include "cache/trust.hpp"

namespace gcache {

struct Answer {
  Product product;
  Event event;
};

// The lookup-or-compile path, which every compiler shares. Safe to use from many threads.
//
// Trouble with the store, a file or the remote never fails a compile: it costs the compile its hit
// or its entry, and goes to `warn`.
class Engine {
 public:
  using Warn = std::function<void(const std::string&)>;

  // `files` are asked after the store, and only read. `tier` comes last, and may be null.
  Engine(Store& store, std::vector<Collection*> files, Tier* tier, Trust& trust, Warn warn)
      : store_(store),
        files_(std::move(files)),
        tier_(tier),
        trust_(trust),
        warn_(std::move(warn)) {}

  Answer get(Compilation& compilation);

 private:
  void look_up(const Digest& key, const Compilation& compilation, Answer& answer);
  std::optional<Entry> look_in(Collection& collection, const Digest& key,
                               const Compilation& compilation, Answer& answer);
  std::optional<Entry> try_entry(Collection& collection, const EntryId& id, const Digest& key,
                                 const Compilation& compilation, Answer& answer);
  void compile_once(Compilation& compilation, const Request& request, const Digest& key,
                    Answer& answer);
  void compile(Compilation& compilation, const Request& request, TierVisit* remote, Answer& answer);
  EntryId keep(const Entry& entry, Origin origin);
  void tolerate(Event& event, const std::function<void()>& step, Collection* place = nullptr);

  Store& store_;
  std::vector<Collection*> files_;
  Tier* tier_;
  Trust& trust_;
  Warn warn_;
};

}  // namespace gcache
