#include "frameworks/carrier.hpp"

#include <filesystem>

#include "base/environment.hpp"
#include "base/text.hpp"

namespace gcache::frameworks {
namespace {

// A directory of --carry is known by the path that the user gave. So that it can be found under
// another user, the key has a name in place of HOME or TMPDIR.
std::string portable_name(const std::string& directory) {
  std::string path = std::filesystem::path(path_in(directory, "")).lexically_normal();
  for (const auto& [variable, fallback] : {std::pair("HOME", "/"), std::pair("TMPDIR", "/tmp")}) {
    const std::string start = path_in(get_env(variable).value_or(fallback), "");
    if (start != "/" && path.starts_with(start))
      return "$" + (variable + path.substr(start.size() - 1));
  }
  return path;
}

}  // namespace

Carrier::Carrier(const CarryOptions& options, std::vector<std::string> command, Cache cache)
    : cache_(std::move(cache)), environment_(std::move(command), options.depends_on) {
  const auto add = [&](const Framework& framework) {
    const bool is_fixed = framework.fixed_directory != nullptr;
    auto directory = options.cold && !is_fixed ? std::nullopt : get_env(framework.variable.c_str());
    // JAX can keep its cache in a bucket.
    if (directory && contains(*directory, "://")) return;
    if (!directory && is_fixed) directory = framework.fixed_directory();
    if (!directory)
      make_directories(variables_[framework.variable] =
                           directory.emplace(path_in(work_.path(), framework.name)));
    caches_.push_back(
        {&framework, absolute_path(*directory), is_fixed ? absolute_path(*directory) : ""});
    for (const auto& [name, value] : framework.switches) {
      if (!get_env(name.c_str())) variables_[name] = value;
    }
  };
  for (const Framework& framework :
       options.frameworks ? all_frameworks() : std::span<const Framework>())
    add(framework);
  if (options.bytecode) {
    add(python_bytecode());
    // Python takes an empty value for none.
    if (get_env("PYTHONDONTWRITEBYTECODE")) variables_["PYTHONDONTWRITEBYTECODE"] = "";
  }
  for (const std::string& directory : options.directories)
    caches_.push_back({&carried_directory(), absolute_path(directory), portable_name(directory)});
}

void Carrier::tolerate(const std::function<void()>& step) const {
  try {
    step();
  } catch (const std::exception& error) {
    cache_.warn(describe(error));
  }
}

void Carrier::with_remote(const std::function<void(TierConnection&)>& use) const {
  const std::unique_ptr<TierConnection> remote =
      cache_.tier != nullptr ? cache_.tier->connect() : nullptr;
  try {
    if (remote) use(*remote);
  } catch (const std::exception& error) {
    if (remote->claim_warning()) cache_.warn(describe(error));
  }
}

}  // namespace gcache::frameworks
