#include "remote/docker_credentials.hpp"

#include "base/environment.hpp"
#include "base/errors.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "remote/credential_sources.hpp"

namespace gcache::remote {
namespace {

DockerCredentials from_helper(const std::string& name, const std::string& server) {
  const std::string helper = "docker-credential-" + printable(name);
  const auto program = contains(name, "/") ? std::nullopt : find_on_path(helper);
  if (!program) throw Error("Docker's configuration names " + helper + ", which is not on PATH");
  const Answer answer = ask_program(*program, {"get"}, server);
  if (!answer.succeeded && contains(answer.printed, "credentials not found")) return {};
  const std::string user = json_text(answer.printed, {"Username"}).value_or("");
  const auto secret = json_text(answer.printed, {"Secret"});
  if (!answer.succeeded || !secret)
    throw Error(helper + " has failed for " + server + "; run `docker login` again");
  if (user == "<token>") return {"", "", "", *secret};
  return {"", user, *secret, ""};
}

std::optional<DockerCredentials> from_file(const std::string& path, const std::string& registry) {
  const std::string text = settings_text(path);
  if (text.empty()) return std::nullopt;
  const auto field = [&](const std::vector<std::string>& keys) {
    const auto value = json_text(text, keys);
    if (!value || printable(*value) != *value) throw Error(path + " is not Docker's JSON file");
    return *value;
  };
  const std::string server = registry == "docker.io" ? "https://index.docker.io/v1/" : registry;
  for (const std::string& helper : {field({"credHelpers", server}), field({"credsStore"})}) {
    if (!helper.empty()) return from_helper(helper, server);
  }
  for (const std::string& key : {server, registry, "https://" + registry, "http://" + registry}) {
    if (std::string token = field({"auths", key, "identitytoken"}); !token.empty())
      return DockerCredentials{"", "", "", std::move(token)};
    if (std::string basic = field({"auths", key, "auth"}); !basic.empty())
      return DockerCredentials{std::move(basic), "", "", ""};
  }
  return std::nullopt;
}

}  // namespace

DockerCredentials docker_credentials(const std::string& registry) {
  const std::string docker = settings_path("DOCKER_CONFIG", ".docker");
  const auto runtime = get_env("XDG_RUNTIME_DIR");
  // podman and skopeo write the first or the last of these.
  for (const std::string& path : {get_env_path("REGISTRY_AUTH_FILE").value_or(""),
                                  docker.empty() ? "" : docker + "/config.json",
                                  runtime ? *runtime + "/containers/auth.json" : ""}) {
    if (auto found = from_file(path, registry)) return std::move(*found);
  }
  return {};
}

}  // namespace gcache::remote
