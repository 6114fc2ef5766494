#include "carry_options.hpp"

#include "base/environment.hpp"
#include "base/text.hpp"

namespace gcache::cli {

CarryFlags::CarryFlags(CommandLine& line) {
  line.flag("--no-frameworks", no_frameworks_,
            "Do not carry the caches of Inductor, Triton, JAX and others");
  line.repeated("--carry", "DIR", options_.directories, "Also carry this cache directory");
  line.repeated("--depends-on", "PATH", options_.depends_on,
                "Restore caches only while this file or directory is unchanged");
  line.flag("--bytecode", options_.bytecode, "Also carry Python's bytecode");
}

frameworks::CarryOptions CarryFlags::options(bool is_shared) const {
  frameworks::CarryOptions options = options_;
  options.frameworks = is_shared && !no_frameworks_;
  for (std::string& directory : options.directories) {
    if (directory.empty()) throw_usage("the name after --carry is empty");
    const auto stamp = stamp_of(directory = expanded_path(directory, "--carry"));
    if (stamp && !stamp->is_directory())
      throw_usage("--carry: " + directory + " is not a directory");
  }
  for (std::string& path : options.depends_on) {
    if (!stamp_of(path = expanded_path(path, "--depends-on")))
      throw_usage("--depends-on: there is no '" + path + "'");
  }
  if (!options.depends_on.empty() && !options.carries_anything() && !no_frameworks_)
    throw_usage("--depends-on needs caches to carry; add --cache FILE or set GCACHE_REMOTE");
  return options;
}

std::string as_arguments(const frameworks::CarryOptions& options) {
  std::string text = options.frameworks ? "" : " --no-frameworks";
  if (options.bytecode) text += " --bytecode";
  for (const std::string& path : options.directories) text += " --carry=" + shell_quoted(path);
  for (const std::string& path : options.depends_on)
    text += " --depends-on=" + shell_quoted(absolute_path(path));
  return text;
}

}  // namespace gcache::cli
