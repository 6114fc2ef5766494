#include "cache/engine.hpp"

#include <cstring>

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

  look_up(request, compilation, answer);
  if (!is_hit(answer)) compile_once(compilation, request, answer);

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

void Engine::look_up(const Request& request, const Compilation& compilation, Answer& answer) {
  const Digest key = request.key();
  std::vector<Collection*> collections{&store_};
  collections.insert(collections.end(), files_.begin(), files_.end());
  for (Collection* collection : collections) {
    std::vector<EntryId> candidates;
    tolerate(answer.event, [&] { candidates = collection->find(key); });
    for (const EntryId& id : candidates) {
      tolerate(answer.event, [&] { try_entry(*collection, id, key, compilation, answer); });
      if (is_hit(answer)) return;
    }
  }
}

void Engine::try_entry(Collection& collection, const EntryId& id, const Digest& key,
                       const Compilation& compilation, Answer& answer) try {
  std::optional<EntryReader> entry = collection.open(id);
  if (!entry || entry->key() != key) return;

  Product product{true, {}, {}, entry->head().compile_milliseconds};
  Inspector inspector(compilation.roots(), store_.memo(),
                      [&](const std::string& name) { return compilation.fact(name); });
  inspector.expect(entry->head().inputs);
  InputCursor inputs(entry->head().inputs);
  while (const Input* input = inputs.next()) {
    if (auto change = inspector.change_in(*input)) {
      if (answer.event.reason.empty()) answer.event.reason = std::move(*change);
      return;
    }
    if (input->kind == InputKind::file && compilation.tells_files_read())
      product.files_read.push_back(inspector.path());
  }
  product.outputs = entry->read_all().outputs;

  answer.event.outcome = Outcome::hit;
  answer.event.id = id;
  answer.event.reason.clear();
  answer.event.milliseconds_saved = product.milliseconds;
  answer.product = std::move(product);
} catch (const Damage& damage) {
  collection.heal(id);
  answer.event.reason = "its entry was damaged";
  throw Error("the entry " + to_hex(view(id)) + " in " + collection.name() + " is damaged (" +
              damage.what() + ")");
}

void Engine::compile_once(Compilation& compilation, const Request& request, Answer& answer) {
  // Whoever finds the lease taken waits, but does not take it afterwards: if its holder failed or
  // had other headers, the rest would otherwise compile one after another.
  std::optional<Lease> lease;
  tolerate(answer.event, [&] {
    store_.create();
    lease.emplace(store_.lock_file(), lease_topic(request.key()));
  });
  if (lease) {
    if (lease->busy()) lease->wait();
    look_up(request, compilation, answer);
    if (is_hit(answer)) return;
  }
  if (answer.event.reason.empty()) {
    tolerate(answer.event,
             [&] { answer.event.reason = explain_unknown_request(request, store_, files_); });
  }

  tolerate(answer.event,
           [&] { compilation.prepare([&] { return read_relatives(request, store_, files_); }); });
  answer.product = compilation.run();
  answer.event.stage_hits = answer.product.stages.reused;
  answer.event.stage_misses = answer.product.stages.run;
  tolerate(answer.event, [&] {
    try {
      keep(compilation, request, answer);
    } catch (const Uncacheable& cause) {
      mark_uncached(answer.event, cause);
    } catch (const OverLimit& error) {
      mark_uncached(answer.event, {uncached::too_large, error.what()});
    } catch (const Damage& error) {  // our own entry can only be past a limit of the format
      mark_uncached(answer.event, {uncached::too_large, error.what()});
    }
  });
}

void Engine::keep(Compilation& compilation, const Request& request, Answer& answer) {
  const Product& product = answer.product;
  if (!product.succeeded) throw Uncacheable(uncached::failed, "");
  const std::string inputs = encode_inputs(compilation.inputs(product, store_.memo()));
  check_inputs(inputs);
  EntryReader entry(std::make_unique<MemoryReader>(
      encode_entry({request, inputs, product.milliseconds, product.outputs, {}})));
  Batch batch(store_);
  // For about a fiftieth at most of the compile's time.
  const bool is_affordable = entry.summary().size / 150 <= product.milliseconds;
  batch.add(entry, is_affordable ? Packing::tight : Packing::fast);
  batch.commit();
  answer.event.id = entry.summary().id;
}

void Engine::tolerate(Event& event, const std::function<void()>& step) {
  try {
    step();
  } catch (const Error& error) {
    event.met_fault = true;
    warn_(error.what());
  }
}

}  // namespace gcache
