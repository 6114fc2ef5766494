// Plain HTTP cannot list, so the object of a key holds its latest entry and names the earlier ones.
// Most hits and misses then take one request.
#include "remote/remote_tier.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "base/zstd.hpp"
#include "cache/entry_file.hpp"
#include "cache/twins.hpp"
#include "remote/address.hpp"

namespace gcache::remote {
namespace {

constexpr std::size_t max_variants = 8;
constexpr int max_upload_attempts = 4;
constexpr std::uint64_t max_remote_entry_bytes = 1 << 30;
constexpr std::chrono::minutes pause_after_failure{10};
constexpr std::chrono::hours time_between_warnings{1};

std::uint64_t unix_seconds() {
  return static_cast<std::uint64_t>(now_nanoseconds() / nanoseconds_per_second);
}

}  // namespace

// One object of the remote.
struct Parcel {
  // That of the entry first.
  std::vector<EntryId> ids;
  std::string_view entry_file;

  static Parcel decode(std::string_view bytes) {
    Decoder whole(bytes);
    Parcel parcel;
    for (Decoder in(skippable_content(whole));
         parcel.ids.empty() || (!in.rest().empty() && parcel.ids.size() < max_variants);) {
      parcel.ids.push_back(in.array<sizeof(EntryId)>());
    }
    parcel.entry_file = whole.rest();
    return parcel;
  }

  [[nodiscard]] std::string encode() const {
    std::string list;
    for (const EntryId& id : ids) list += view(id);
    return skippable_frame(list).append(entry_file);
  }
};

class RemoteTier::Visit : public TierVisit {
 public:
  explicit Visit(RemoteTier& tier) : tier_(tier) {}

  [[nodiscard]] std::string name() const override { return "the remote " + tier_.name_; }
  std::shared_ptr<const std::vector<Summary>> list() override {
    throw Error(name() + " cannot be listed");
  }
  // The upload after the compile replaces it.
  bool heal(const EntryId& /*id*/) override { return false; }
  bool claim_warning() override {
    return tier_.put_off(&RemoteHealth::quiet_until, time_between_warnings);
  }

  std::vector<EntryId> find(const Digest& key) override {
    key_ = to_hex(view(key));
    if (!fetch_latest())
      throw Error(name() + " sent something that is no entry; such answers count as misses");
    return latest_.ids;
  }

  std::optional<EntryReader> open(const EntryId& id) override {
    const bool is_latest = !latest_.ids.empty() && id == latest_.ids.front();
    const auto earlier = is_latest ? std::nullopt : get(to_hex(view(id)));
    if (!is_latest && !earlier) return std::nullopt;
    File file = File::in_memory("a remote entry");
    file.write_at(0, (is_latest ? latest_ : Parcel::decode(earlier->bytes)).entry_file);
    EntryReader entry = read_entry_file(std::move(file), id);
    Decoder::within(entry.summary().size, max_remote_entry_bytes, "the size of an entry");
    entry.origin = Origin::unverified;
    return entry;
  }

  bool upload(const Entry& entry) override {
    if (tier_.is_read_only_ || has_failed_ || tier_.is_paused() ||
        tier_.is_before(&RemoteHealth::read_only_until))
      return false;
    tier_.trust_.load();
    Entry sent = entry;
    if (tier_.trust_.signs()) tier_.trust_.sign(sent);
    EntryReader reader = reader_of(encode_entry(sent));
    const File file = File::in_memory("a remote entry");
    if (reader.summary().size > max_remote_entry_bytes ||
        write_entry_file(file, reader, packing_for(reader.summary())) > max_object_bytes - mebibyte)
      return false;
    const std::string bytes = file.contents();
    // A compile takes long enough for another machine to get there, and not every server has
    // conditions.
    for (int attempt = 0; attempt < max_upload_attempts; ++attempt) {
      fetch_latest();
      if (!tier_.trust_.signs() && has_signed(reader.summary().id)) return false;
      if (replace_latest({{reader.summary().id}, bytes})) return true;
    }
    return false;
  }

 private:
  [[noreturn]] void pause(Deadline which, const std::string& cause) {
    has_failed_ = true;
    tier_.put_off(which, pause_after_failure);
    throw Error((contains(cause, tier_.name_) ? "" : name() + ": ") + cause +
                (which == &RemoteHealth::down_until ? "; the remote is left out"
                                                    : "; nothing is uploaded") +
                " for 10 minutes");
  }

  // `call` returns the bytes that it moved. Answers that each come just in time must not add up.
  void timed(Deadline on_failure, const std::function<std::size_t()>& call) {
    const auto start = std::chrono::steady_clock::now();
    try {
      time_left_ += std::chrono::microseconds(call());
    } catch (const Error& error) {
      pause(on_failure, error.what());
    }
    time_left_ -= std::chrono::steady_clock::now() - start;
    if (time_left_.count() < 0)
      pause(&RemoteHealth::down_until, "it does not answer within GCACHE_REMOTE_TIMEOUT");
  }

  std::optional<AgentClient::Object> get(const std::string& object) {
    std::optional<AgentClient::Object> found;
    if (has_failed_) return found;
    timed(&RemoteHealth::down_until,
          [&] { return (found = tier_.agent_.get(object)) ? found->bytes.size() : 0; });
    return found;
  }

  bool put(const std::string& object, const Parcel& parcel,
           const std::optional<std::string>& if_tagged) {
    bool is_written = false;
    timed(&RemoteHealth::read_only_until, [&] {
      is_written = tier_.agent_.put(object, parcel.encode(), if_tagged);
      return parcel.entry_file.size();
    });
    return is_written;
  }

  // False if the object is no parcel.
  bool fetch_latest() {
    latest_ = {};
    held_ = get(key_);
    try {
      if (held_) latest_ = Parcel::decode(held_->bytes);
    } catch (const Damage&) {
      return false;
    }
    return true;
  }

  // An upload without a signature would take it from those who trust that key.
  bool has_signed(const EntryId& id) try {
    const bool is_there = std::count(latest_.ids.begin(), latest_.ids.end(), id) > 0;
    std::optional<EntryReader> entry = is_there ? open(id) : std::nullopt;
    return entry && count_signatures(entry->read_all()) > 0;
  } catch (const Damage&) {
    return false;
  }

  bool replace_latest(Parcel parcel) {
    const EntryId own = parcel.ids.front();
    for (const EntryId& id : latest_.ids) {
      if (id != own && parcel.ids.size() < max_variants) parcel.ids.push_back(id);
    }
    if (!latest_.ids.empty() && latest_.ids.front() != own) {
      put(to_hex(view(latest_.ids.front())), {{latest_.ids.front()}, latest_.entry_file}, {});
    }
    const bool is_untagged = held_ && held_->tag.empty();
    return put(key_, parcel, is_untagged ? std::nullopt : std::optional(held_ ? held_->tag : ""));
  }

  RemoteTier& tier_;
  std::string key_;
  std::optional<AgentClient::Object> held_;
  Parcel latest_;
  bool has_failed_ = false;
  std::chrono::nanoseconds time_left_ = tier_.agent_.timeout();
};

RemoteTier::RemoteTier(const Settings& settings, Ledger& ledger, Trust& trust)
    : name_(printable(shown_remote(settings.remote))),
      is_read_only_(settings.remote_read_only),
      agent_(settings.remote, settings.remote_timeout),
      ledger_(ledger),
      trust_(trust) {
  // So few bits tell settings apart, and tell nothing of a secret among them.
  own_health_.remote = Decoder(view(agent_.settings_digest())).u32() >> 12;
}

std::unique_ptr<TierVisit> RemoteTier::visit() {
  return is_paused() ? nullptr : std::make_unique<Visit>(*this);
}

bool RemoteTier::is_paused() { return is_before(&RemoteHealth::down_until); }

bool RemoteTier::is_before(Deadline which) {
  const RemoteHealth shared = ledger_.remote_health();
  const std::lock_guard guard(mutex_);
  return unix_seconds() <
         std::max(own_health_.*which, shared.remote == own_health_.remote ? shared.*which : 0);
}

bool RemoteTier::put_off(Deadline which, std::chrono::seconds by) {
  const std::lock_guard guard(mutex_);
  bool had_passed = false;
  const auto change = [&](RemoteHealth& health) {
    if (health.remote != own_health_.remote) health = {own_health_.remote};
    had_passed = health.*which <= unix_seconds();
    if (had_passed) health.*which = unix_seconds() + static_cast<std::uint64_t>(by.count());
  };
  try {
    ledger_.change_remote_health(change);
  } catch (const Error&) {
    change(own_health_);
  }
  return had_passed;
}

}  // namespace gcache::remote
