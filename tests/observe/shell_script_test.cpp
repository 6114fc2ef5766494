#include "observe/shell_script.hpp"

#include <doctest/doctest.h>

namespace gcache::test {

TEST_CASE("a script may read the variables that its code names, and no others") {
  const ShellScript script =
      read_shell_script("#!/bin/sh\n# DB_PASSWORD\nPATH=/x:$PATH\nexec ${CXX:-g++} $TERM \"$@\"\n");
  CHECK(script.obstacle.empty());
  CHECK(script.variables.contains("CXX"));
  CHECK_FALSE(script.variables.contains("DB_PASSWORD"));
  CHECK((script.expanded == std::set<std::string>{"CXX", "TERM"}));
  CHECK_FALSE(script.decides);
}

TEST_CASE("a script that looks at its arguments or its directory can decide by a path") {
  for (const char* text : {"case $* in *x*) exit;; esac", "exec cc -D`pwd`", "exec cc ${1%.c}",
                           "for a; do :; done", "[ -f x ] && exec cc"}) {
    CAPTURE(text);
    CHECK(read_shell_script(text).decides);
    CHECK(read_shell_script(text).obstacle.empty());
  }
}

TEST_CASE("a script that can get a value without naming it cannot be followed") {
  for (const char* text :
       {"eval $x", "command ev''al x", "x=$(set)", "export -p | grep X", "declare -n a=$b",
        "export $name", "echo ${!name}", "if true; then read x; fi", "trap \"$x\" EXIT", "echo $$",
        "x=$((A_$b))", "[[ -v A_$b ]]", "echo $RANDOM", "echo $((SECONDS))", "printf '%(%F)T'",
        "cat <<E\n# $HOSTNAME\nE"}) {
    CAPTURE(text);
    CHECK_FALSE(read_shell_script(text).obstacle.empty());
  }
}

}  // namespace gcache::test
