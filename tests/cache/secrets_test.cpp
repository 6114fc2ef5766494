#include "cache/secrets.hpp"

#include <doctest/doctest.h>

#include "support/samples.hpp"

namespace gcache::test {

TEST_CASE("the options of real GPU code hold no secret") {
  for (const char* arg : {"-DKEY=int",
                          "-DKEY_TYPE=",
                          "-DKEY=uint64_t",
                          "-DKEY=cutlass::float_e4m3_t",
                          "-DKEY=Float8E4M3FN",
                          "-DKEY=__nv_bfloat16",
                          "-DKEY=key_pair_64bit",
                          "-DEMPTY_KEY=0xffffffffffffffffULL",
                          "-DCACHE_KEY=3f786850e387550fdab836ed7e6dc881de23001b",
                          "-DMAX_TOKENS=128",
                          "-DNUM_TOKEN=4",
                          "-DEOS_TOKEN=50256",
                          "-DEOS_TOKEN=\"<|endoftext|>\"",
                          "-DPASS=2",
                          "-DPASS=backward",
                          "-DRENDER_PASS=gbuffer2",
                          "-DPASSWORD_LENGTH=8",
                          "-DMAX_PASSWORD=65536",
                          "-DXXH_SECRET_DEFAULT_SIZE=192",
                          "-DUSE_API_KEY=ON",
                          "-DAPI_KEY=",
                          "-DAPI_KEY",
                          "-DSECRET=1",
                          "-DHOME_PAGE=\"https://example.org:8080/@team\"",
                          "-DREPOSITORY=ssh://git@example.org/a.git",
                          "-DGIT_COMMIT=3f786850e387550fdab836ed7e6dc881de23001b",
                          "-I/src/hf_transformers_attention_kernels_for_sm90/include",
                          "-Rpass=loop-vectorize",
                          "-gencode=arch=compute_90a,code=sm_90a"}) {
    CAPTURE(arg);
    CHECK(secret_values({arg}).empty());
  }
}

TEST_CASE("a secret is found however it is passed, and is not shown") {
  const std::string token = "ghp_" + std::string(36, 'x');
  const std::vector<std::pair<std::string, std::string>> cases{
      {"-DAPI_KEY=abcdef", "abcdef"},
      {"-DdbPassword=\"two words\"", "two words"},
      {"-DDB_PASS=\\\"hunter2\\\"", "hunter2"},
      {"CLIENT_SECRET=123456", "123456"},
      {"--define-macro=A=1,HF_TOKEN=abcdef,B=2", "abcdef"},
      {"-Xcompiler=-O2,-DPASSWORD=hunter2,-g", "hunter2"},
      {"-O2 -D PGPASSWORD=hunter2 -g", "hunter2"},
      {"-DTOKEN=9f8a7c6e5d4b3a21", "9f8a7c6e5d4b3a21"},
      {"-DKEY=\"hunter2\"", "hunter2"},
      {"-DSERVER=\"postgres://me:a/b@c@host/db\"", "a/b@c"},
      {"-DSERVER=redis://hunter2@host", "hunter2"},
      {"-DSERVER=https://host/x?access_token=abcdef", "abcdef"},
      {"-DX=" + token, token}};
  for (const auto& secret : cases) {
    const std::string& arg = secret.first;
    const std::string& value = secret.second;
    CAPTURE(arg);
    CHECK(secret_values({"-c", arg}) == std::vector{value});
    CHECK(argument_without_secrets(arg) == arg.substr(0, arg.find(value)) + "***");
    const std::string message = message_without_secrets("the option '" + arg + "' is new");
    CHECK(message.find(value) == std::string::npos);
    CHECK(message.ends_with("' is new"));
    CHECK(message_without_secrets(message) == message);
  }
}

TEST_CASE("an entry is private by its request, its variables or a mark") {
  const auto depending_on = [](const std::string& name, const std::string& fingerprint) {
    Entry entry;
    entry.manifest = encode_manifest({{DependencyKind::variable, {"", name}, fingerprint}});
    return entry;
  };
  const std::string set(view(sha256("value")));
  CHECK(secret_in(depending_on("CI_JOB_TOKEN", set)) == "the environment variable CI_JOB_TOKEN");
  CHECK_FALSE(secret_in(depending_on("CI_JOB_TOKEN", "")));
  for (const char* name : {"PWD", "OLDPWD", "PATH", "SSH_AUTH_SOCK", "TOKENIZERS_PARALLELISM"})
    CHECK_FALSE(secret_in(depending_on(name, set)));

  Entry marked;
  marked.attachments.push_back({std::string(private_mark), ""});
  CHECK(secret_in(marked));
  CHECK_FALSE(secret_in(marked.request));
  marked.request.arguments.push_back({std::string(private_mark), "", {}});
  CHECK(secret_in(marked.request));
}

}  // namespace gcache::test
