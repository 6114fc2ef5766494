#include "session/save.hpp"

#include <algorithm>

#include "base/atomic_file.hpp"
#include "base/text.hpp"
#include "compilers/nvrtc_job.hpp"
#include "compilers/registry.hpp"
#include "frameworks/framework.hpp"
#include "remote/remote_file.hpp"
#include "session/arch_filter.hpp"
#include "session/host_compilers.hpp"

namespace gcache {
namespace {

bool is_among(const std::vector<std::string>& own, const std::vector<std::string>& wanted) {
  return wanted.empty() ||
         std::find_first_of(own.begin(), own.end(), wanted.begin(), wanted.end()) != own.end();
}

bool is_selected(const Label& label, const WriteOptions& options) {
  if (label.is_stage() && options.without_stages) return false;
  std::vector<std::string> compilers{label.compiler};
  if (label.is_stage()) {
    // A stage is named after the tool that it ran. nvcc runs all of those tools, and a host
    // compiler has stages in its own compiles too.
    compilers.emplace_back("nvcc");
    std::string tool = label.compiler.substr(0, label.compiler.size() - stage_suffix.size());
    if (is_host_compiler(tool)) compilers.push_back(std::move(tool));
  }
  const bool serves_every_arch =
      label.archs.empty() && (label.is_stage() || is_host_compiler(label.compiler));
  const auto is_named = [&](const std::string& arch) {
    return is_named_arch(label, arch, options.archs);
  };
  return (options.archs.empty() || serves_every_arch ||
          std::ranges::any_of(split_archs(label.archs), is_named)) &&
         is_among(compilers, options.compilers);
}

void drop_sources(Entry& entry) {
  for (Source& source : entry.request.sources) source.text.reset();
  std::erase_if(entry.attachments, [](const Attachment& attachment) {
    return attachment.name == directories_attachment;
  });
}

bool any_wanted(const jkt::Selection& selection) {
  const auto entries = selection.storage->list();
  return std::ranges::any_of(*entries, selection.wanted);
}

// Returns whether `file` exists and has contents that replacing it would lose.
bool is_there(const std::string& file, const JktFiles& files) try {
  if (remote::is_url(file)) return !files.open(file)->list()->empty();
  const auto stamp = descriptor_named(file) ? std::nullopt : stamp_of(file);
  return stamp && stamp->is_file() && stamp->size > 0;
} catch (const remote::Absent&) {
  return false;
}

}  // namespace

jkt::Selection selection_of(Storage& storage, const WriteOptions& options, Trust& trust) {
  for (const std::string& arch : options.archs) check_arch(arch);
  for (const std::string& compiler : options.compilers) {
    if (compiler_named(compiler) == nullptr && !frameworks::is_framework(compiler) &&
        !compiler.ends_with(stage_suffix))
      throw_usage("'" + printable(compiler) + "' is none of the compilers " +
                  compiler_names("and") + ", nor a framework");
  }
  if (trust.signs()) trust.load();
  jkt::Selection selection{
      &storage, [&options](const Summary& entry) { return is_selected(entry.label, options); }};
  if (!options.without_sources && !trust.signs()) return selection;
  selection.change = [&storage, &options, &trust](Entry& entry, Origin origin) {
    if (options.without_sources) drop_sources(entry);
    if (!trust.signs()) return;
    if (origin == Origin::unverified && !options.sign_unverified &&
        trust.signature_error(entry) != nullptr) {
      throw Untrusted("the entry " + printable(entry.request.label.name) + " in " + storage.name() +
                      " is not known to be made here or verified, so it is not signed; check its "
                      "file with --trust, or vouch for it with --sign-unverified");
    }
    trust.sign(entry);
  };
  return selection;
}

Written save_store(Session& session, const std::string& file, const SaveOptions& options,
                   const std::set<EntryId>& superseded) {
  if (options.merge && descriptor_named(file))
    throw_usage("--merge needs a file; standard output and the like cannot be read back");
  Store& store = session.store();
  const std::uint64_t discarded_before = store.discarded();
  const std::set<EntryId> used = options.used_only ? store.uses().used() : std::set<EntryId>();
  jkt::Selection own = selection_of(store, options.write, session.trust());
  own.wanted = [&, fits = own.wanted](const Summary& entry) {
    return fits(entry) && (!options.used_only || used.contains(entry.id)) &&
           (!options.ids || options.ids->contains(to_hex(view(entry.id))));
  };
  if (options.used_only && !options.merge && !any_wanted(own) && is_there(file, session.files()))
    return {.kept = true};
  const auto write = [&](jkt::Archive* held, const File& out) {
    std::vector<jkt::Selection> selections{own};
    std::set<std::string> lacking = options.ids.value_or(std::set<std::string>());
    std::uint64_t dropped = 0;
    const Tally before = held != nullptr ? jkt::tally_of(*held) : Tally();
    if (held != nullptr) {
      for (const Summary& entry : held->index().entries) lacking.erase(to_hex(view(entry.id)));
      // The file already has every requested entry, so there is no need to rewrite it. This happens
      // when all ranks of a job save the same entries.
      if (options.ids && !options.ids->empty() && lacking.empty() && !own.change)
        return Written{.entries = before.entries,
                       .bytes = before.bytes,
                       .kept = true,
                       .stages = before.stages};
      jkt::Selection& former =
          selections.emplace_back(selection_of(*held, options.write, session.trust()));
      former.wanted = [&](const Summary& entry) { return !superseded.contains(entry.id); };
      dropped = static_cast<std::uint64_t>(
          std::ranges::count_if(held->index().entries, std::not_fn(former.wanted)));
      former.is_former = true;
    }
    Written written = jkt::write_union(selections, out, session.settings().on_progress);
    written.added = written.entries + dropped - before.entries;
    written.added_stages = written.stages - before.stages;
    written.not_found = lacking.size() - std::min<std::uint64_t>(
                                             written.added + written.added_stages, lacking.size());
    return written;
  };
  Written written = session.files().replace(
      file, options.merge ? Existing::read_if_present : Existing::ignored, write, options.timeout);
  written.damaged = store.discarded() - discarded_before;
  return written;
}

}  // namespace gcache
