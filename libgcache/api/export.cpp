#include "api/export.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "cache/outcome.hpp"
#include "compilers/nvrtc_job.hpp"

namespace gcache {
namespace {

bool is_among(const std::vector<std::string>& own, const std::vector<std::string>& wanted) {
  return wanted.empty() ||
         std::find_first_of(own.begin(), own.end(), wanted.begin(), wanted.end()) != own.end();
}

void drop_sources(Entry& entry) {
  for (Source& source : entry.request.sources) source.text.reset();
  std::erase_if(entry.attachments,
                [](const Attachment& attachment) { return attachment.name == folders_attachment; });
}

}  // namespace

jkt::Selection selection_of(Collection& collection, const WriteOptions& options, Trust& trust) {
  for (const std::string& arch : options.archs) check_arch(arch);
  for (const std::string& compiler : options.compilers) {
    if (is_any_of(compiler, {"nvcc", "nvrtc", "ptxas", "nvvm", "nvjitlink", "driver"})) continue;
    throw_usage("'" + printable(compiler) +
                "' is none of the compilers nvcc, nvrtc, ptxas, nvvm, nvjitlink and driver");
  }
  if (trust.signs()) trust.load();
  jkt::Selection selection{&collection, [&options](const Summary& entry) {
                             return is_among(split_archs(entry.label.archs), options.archs) &&
                                    is_among({entry.label.compiler}, options.compilers);
                           }};
  if (!options.without_sources && !trust.signs()) return selection;
  selection.change = [&collection, &options, &trust](Entry& entry, Origin origin) {
    if (options.without_sources) drop_sources(entry);
    if (!trust.signs()) return;
    if (origin == Origin::unverified && !options.sign_unverified &&
        trust.flaw_of(entry) != nullptr) {
      throw Untrusted("the entry " + printable(entry.request.label.name) + " in " +
                      collection.name() +
                      " is not known to be made here or verified, so it is not signed; check its "
                      "file with --trust, or vouch for it with --sign-unverified");
    }
    trust.sign(entry);
  };
  return selection;
}

}  // namespace gcache
