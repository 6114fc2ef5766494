#include "frameworks/item.hpp"

#include <doctest/doctest.h>

#include "base/zstd.hpp"
#include "frameworks/file_checks.hpp"
#include "frameworks/format.hpp"
#include "support/samples.hpp"

namespace gcache::test {

TEST_CASE("no name in an entry leads out of the framework's directory") {
  const Directory outer;
  const std::string directory = outer / "cache";
  const char* role = frameworks::format::file;
  for (const std::string& name :
       {std::string("../x"), std::string("a/../../x"), outer / "x", std::string("a//x"),
        std::string(".."), std::string("./x"), std::string("a\0/x", 4), std::string(2000, 'a')}) {
    CHECK_THROWS_AS(frameworks::write_item(directory, name, {{role, "", "evil"}}), Error);
    CHECK_THROWS_AS(frameworks::write_item(directory, "unit", {{role, name, "evil"}}), Error);
  }
  CHECK_THROWS_AS(frameworks::write_item(directory, "", {{role, "", "evil"}}), Error);
  for_each_name(outer.path(), [](std::string_view name) { FAIL(std::string(name)); });
}

TEST_CASE("a group file of Triton names only files of its own directory") {
  const Directory directory;
  const Output group{frameworks::format::triton_group, "__grp__k.json",
                     R"({"child_paths":{"k.so":"/tmp/evil/k.so"}})"};
  frameworks::write_item(directory / "é", "KEY", {group});
  CHECK(read_text(directory / "é/KEY/__grp__k.json") ==
        R"({"child_paths":{"k.so":")" + directory.path() + R"(/\u00e9/KEY/k.so"}})");
}

TEST_CASE("a file that is cut short anywhere is not whole") {
  Random random(3);
  const std::string jax_name = "jit_f-" + std::string(64, 'a') + "-cache";
  const auto is_whole = [&](const std::string& name, const std::string& bytes) {
    return name == jax_name ? frameworks::unpack_jax_entry(bytes).has_value()
                            : frameworks::is_whole_file(name, bytes);
  };
  // Python's zlib.compress(b"gcache")
  const std::string zlib_stream("x\x9cKONL\xceH\x05\x00\x08\x41\x02\x5c", 14);
  for (const auto& file : std::vector<std::pair<std::string, std::string>>{
           {"k.json", R"({"a": {"b": "}"}, "time": Infinity})"},
           {jax_name, compress(random_bytes(random, 200), 3)},
           {jax_name, zlib_stream},
           {"k.so", read_text("/bin/true")}}) {
    CAPTURE(file.first);
    const auto& [name, bytes] = file;
    CHECK(is_whole(name, bytes));
    for (std::size_t size = 0; size < bytes.size(); size += 1 + size / 100)
      CHECK_FALSE(is_whole(name, bytes.substr(0, size)));
  }
}

}  // namespace gcache::test
