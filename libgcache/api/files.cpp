// Moving entries between the store and files.
#include "api/archives.hpp"
#include "api/export.hpp"
#include "base/atomic_file.hpp"
#include "base/text.hpp"
#include "remote/address.hpp"

namespace gcache {

Loaded Cache::load(const std::string& file) {
  Store& store = state_->store();
  return jkt::load(*open_trusted(*state_, file), store, state_->settings().on_progress);
}

Written Cache::save(const std::string& file, const SaveOptions& options) {
  if (options.merge && descriptor_named(file))
    throw_usage("--merge needs a file; standard output and the like cannot be read back");
  Store& store = state_->store();
  const std::uint64_t healed_before = store.healed();
  const std::set<EntryId> used = options.used_only ? store.ledger().used() : std::set<EntryId>();
  jkt::Selection own = selection_of(store, options.write, state_->trust());
  own.wanted = [&, fits = own.wanted](const Summary& entry) {
    return fits(entry) && (!options.used_only || used.contains(entry.id)) &&
           (!options.ids || options.ids->contains(to_hex(view(entry.id))));
  };
  Written written = replace_archive(
      *state_, file, options.merge ? Former::if_any : Former::ignored,
      [&](jkt::Archive* held, const File& out) {
        std::vector<jkt::Selection> selections{own};
        if (held != nullptr)
          selections.emplace_back(selection_of(*held, options.write, state_->trust())).wanted = {};
        return jkt::write_union(selections, out, state_->settings().on_progress);
      });
  written.damaged = store.healed() - healed_before;
  return written;
}

Written Cache::merge(const std::vector<std::string>& files, const std::string& output,
                     const WriteOptions& options) {
  // A path is locked before any file is opened, by whatever name.
  const auto is_output = [&](const std::string& file) {
    return file == output && remote::is_url(file);
  };
  const bool reads_output = std::any_of(files.begin(), files.end(), is_output);
  std::vector<std::unique_ptr<jkt::Archive>> others(files.size());
  return replace_archive(*state_, output, reads_output ? Former::needed : Former::ignored,
                         [&](jkt::Archive* held, const File& out) {
                           std::vector<jkt::Selection> selections;
                           for (std::size_t i = 0; i < files.size(); ++i) {
                             if (!is_output(files[i]) && !others[i])
                               others[i] = open_trusted(*state_, files[i]);
                             selections.push_back(selection_of(others[i] ? *others[i] : *held,
                                                               options, state_->trust()));
                           }
                           return jkt::write_union(selections, out, state_->settings().on_progress);
                         });
}

Written Cache::merge(const std::vector<std::string>& files, const std::string& output) {
  return merge(files, output, {});
}

}  // namespace gcache
