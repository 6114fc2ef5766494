#include "cache/engine.hpp"

#include <cstring>
#include <utility>

#include "base/lease.hpp"
#include "base/text.hpp"
#include "cache/batch.hpp"
#include "cache/explain.hpp"
#include "cache/inspector.hpp"

namespace gcache {
namespace {

bool is_hit(const Answer& answer) { return answer.event.outcome == Outcome::hit; }

std::uint64_t lease_topic(const Digest& key) {
  std::uint64_t topic = 0;
  std::memcpy(&topic, key.data(), sizeof topic);
  return topic;
}

void mark_uncached(Event& event, const Uncacheable& cause) {
  event.outcome = Outcome::uncached;
  event.reason = cause.what();
  event.uncached_reason = cause.reason();
}

}  // namespace

Answer Engine::get(Compilation& compilation) {
  const Request& request = compilation.request(store_.memo());
  Answer answer;
  answer.event.label = request.label;
  answer.event.source = compilation.source_name();

  const Digest key = request.key();
  look_up(key, compilation, answer);
  if (!is_hit(answer)) compile_once(compilation, request, key, answer);

  if (answer.event.id) store_.touch(*answer.event.id);
  store_.memo().save();
  try {
    store_.ledger().record(answer.event);
  } catch (const Error& error) {
    // A hit from a store that cannot be written has lost nothing worth a warning.
    if (!is_hit(answer)) warn_(error.what());
  }
  return answer;
}

void Engine::look_up(const Digest& key, const Compilation& compilation, Answer& answer) {
  std::optional<Entry> entry = look_in(store_, key, compilation, answer);
  for (Collection* file : files_) {
    if (!entry) entry = look_in(*file, key, compilation, answer);
  }
  if (entry) answer.product.outputs = std::move(entry->outputs);
}

// A hit goes into `answer`, all but its outputs.
std::optional<Entry> Engine::look_in(Collection& collection, const Digest& key,
                                     const Compilation& compilation, Answer& answer) {
  std::vector<EntryId> candidates;
  tolerate(
      answer.event, [&] { candidates = collection.find(key); }, &collection);
  std::optional<Entry> entry;
  for (const EntryId& id : candidates) {
    if (!entry)
      tolerate(
          answer.event, [&] { entry = try_entry(collection, id, key, compilation, answer); },
          &collection);
  }
  return entry;
}

std::optional<Entry> Engine::try_entry(Collection& collection, const EntryId& id, const Digest& key,
                                       const Compilation& compilation, Answer& answer) try {
  std::optional<EntryReader> reader = collection.open(id);
  if (!reader || reader->key() != key) return std::nullopt;
  std::optional<Entry> entry;
  if (reader->origin == Origin::unverified && trust_.demands_signatures()) {
    std::string reason =
        std::exchange(answer.event.reason, "no trusted key stands behind its entry");
    trust_.require(entry.emplace(reader->read_all()), collection.name());
    answer.event.reason = std::move(reason);
  }
  const Entry& head = entry ? *entry : reader->head();

  Product product{true, {}, {}, head.compile_milliseconds};
  Inspector inspector(compilation.roots(), store_.memo(),
                      [&](const std::string& name) { return compilation.fact(name); });
  inspector.expect(head.inputs);
  for (InputCursor inputs(head.inputs); const Input* input = inputs.next();) {
    if (auto change = inspector.change_in(*input)) {
      if (answer.event.reason.empty()) answer.event.reason = std::move(*change);
      return std::nullopt;
    }
    if (input->kind == InputKind::file && compilation.tells_files_read())
      product.files_read.push_back(inspector.path());
  }
  if (!entry) entry = reader->read_all();

  answer.event.outcome = Outcome::hit;
  answer.event.id = id;
  answer.event.reason.clear();
  answer.event.milliseconds_saved = product.milliseconds;
  answer.product = std::move(product);
  return entry;
} catch (const Damage& damage) {
  collection.heal(id);
  answer.event.reason = "its entry was damaged";
  throw Error("the entry " + to_hex(view(id)) + " in " + collection.name() + " is damaged (" +
              damage.what() + ")");
}

void Engine::compile_once(Compilation& compilation, const Request& request, const Digest& key,
                          Answer& answer) {
  // Whoever finds the lease taken waits, but does not take it afterwards: if its holder failed or
  // had other headers, the rest would otherwise compile one after another.
  std::optional<Lease> lease;
  tolerate(answer.event, [&] {
    store_.create();
    lease.emplace(store_.lock_file(), lease_topic(key));
  });
  if (lease) {
    if (lease->busy()) lease->wait();
    look_up(key, compilation, answer);
    if (is_hit(answer)) return;
  }
  std::unique_ptr<TierVisit> remote;
  if (tier_ != nullptr) tolerate(answer.event, [&] { remote = tier_->visit(); });
  std::optional<Entry> entry = remote ? look_in(*remote, key, compilation, answer) : std::nullopt;
  if (!entry) return compile(compilation, request, remote.get(), answer);
  answer.event.came_from_remote = true;
  tolerate(answer.event, [&] {
    keep(*entry, trust_.demands_signatures() ? Origin::verified : Origin::unverified);
  });
  answer.product.outputs = std::move(entry->outputs);
}

void Engine::compile(Compilation& compilation, const Request& request, TierVisit* remote,
                     Answer& answer) {
  Event& event = answer.event;
  if (event.reason.empty()) {
    tolerate(event, [&] { event.reason = explain_unknown_request(request, store_, files_); });
  }
  // What is built on a part of an unverified entry is no better than that.
  bool has_unverified_relatives = false;
  const auto may_serve = [&](const EntryReader& relative) {
    if (relative.origin != Origin::unverified) return true;
    if (trust_.signs() || trust_.demands_signatures()) return false;
    return has_unverified_relatives = true;
  };
  tolerate(event, [&] {
    compilation.prepare([&] { return read_relatives(request, store_, files_, may_serve); });
  });
  answer.product = compilation.run();
  event.stage_hits = answer.product.stages.reused;
  event.stage_misses = answer.product.stages.run;

  std::optional<Entry> entry;
  tolerate(event, [&] {
    try {
      entry = entry_of(compilation, request, answer.product, store_.memo());
      event.id = keep(*entry, has_unverified_relatives && event.stage_hits > 0 ? Origin::unverified
                                                                               : Origin::made_here);
    } catch (const Uncacheable& cause) {
      mark_uncached(event, cause);
    } catch (const OverLimit& error) {
      mark_uncached(event, {uncached::too_large, error.what()});
    } catch (const Damage& error) {  // our own entry can only be past a limit of the format
      mark_uncached(event, {uncached::too_large, error.what()});
    }
  });
  if (remote == nullptr || !entry || event.outcome == Outcome::uncached) return;
  tolerate(
      event, [&] { event.went_to_remote = remote->upload(*entry); }, remote);
}

EntryId Engine::keep(const Entry& entry, Origin origin) {
  EntryReader reader = reader_of(encode_entry(entry));
  reader.origin = origin;
  Batch batch(store_);
  batch.add(reader, origin == Origin::made_here ? packing_for(reader.summary()) : Packing::fast);
  batch.commit();
  return reader.summary().id;
}

void Engine::tolerate(Event& event, const std::function<void()>& step, Collection* place) {
  try {
    step();
  } catch (const Error& error) {
    event.met_fault = true;
    if (place == nullptr || place->claim_warning()) warn_(error.what());
  }
}

}  // namespace gcache
