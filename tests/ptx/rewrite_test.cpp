#include "ptx/rewrite.hpp"

#include <doctest/doctest.h>

#include "gcache/error.hpp"

namespace gcache::test {
namespace {

// `p` and `q` are its two arguments.
std::string kernel_with(const std::string& body, const std::string& before = "") {
  return ".version 8.0\n.target sm_90\n.address_size 64\n" + before +
         ".entry k(.param .u64 first, .param .u64 second) {\n"
         "ld.param.u64 p, [first]; ld.param.u64 q, [second];\n" +
         body + "\n}\n";
}

std::string rewritten(const std::string& text, const std::vector<ModeRule>& rules) {
  return ptx::rewrite(ptx::Unit(text), rules).text;
}

// Whether the load through `a` gets nc, with the first argument declared as read-only.
bool is_read_only(const std::string& body, const std::string& before = "") {
  const std::string text =
      kernel_with(body + " ld.global.u32 r, [a+4]; st.global.u32 [q], r;", before);
  return contains(rewritten(text, {{.load = LoadMode::nc, .read_only = {0}}}),
                  "ld.global.nc.u32 r");
}

}  // namespace

TEST_CASE("only modifiers change, whatever stands around them") {
  const std::string others =
      "// ld.global.u32 r, [p];\r\n/* st.global.u32 [p], r;\n*/ .pragma \"ld.global.u32;\";\t";
  CHECK(
      rewritten(
          kernel_with(others +
                      "L: @!g ld /*a*/.global .nc.L2::128B.v2.u32{r,s},[p];{st.global.u32[q],r;}"),
          {{LoadMode::cg, StoreMode::wt}}) ==
      kernel_with(others +
                  "L: @!g ld /*a*/.global.cg .L2::128B.v2.u32{r,s},[p];{st.global.wt.u32[q],r;}"));
}

TEST_CASE("what could change a kernel's meaning is left alone") {
  for (const char* body :
       {"ld.volatile.global.u32 r, [p];", "ld.global.relaxed.gpu.u32 r, [p];",
        "ld.acquire.sys.global.u32 r, [p];", "st.release.gpu.global.u32 [p], r;",
        "st.mmio.relaxed.sys.global.u32 [p], r;", "atom.global.add.u32 r, [p], 1;",
        "red.global.add.u32 [p], 1;", "ld.shared::cta.u32 r, [p];", "st.local.u32 [p], r;",
        "ld.const.u32 r, [p];", "ld.u32 r, [p];", "st.u32 [p], r;", "ld.global.cs.u32 r, [p];",
        "st.global.wb.u32 [p], r;", "ld.global.cs.nc.u32 r, [p];",
        "ld.global.L1::evict_last.u32 r, [p];", "ld.global.L2::cache_hint.u32 r, [p], q;",
        "cp.async.ca.shared.global [p], [q], 4;",
        "// begin inline asm\nld.global.nc.u32 r, [p];\n// end inline asm"}) {
    CAPTURE(body);
    const std::string text = kernel_with(body);
    for (const LoadMode mode : {LoadMode::cg, LoadMode::nc, LoadMode::no_allocate})
      CHECK(rewritten(text, {{mode, StoreMode::cg}}) == text);
  }
}

TEST_CASE("without a promise, any write anywhere rules out nc") {
  const auto gets_nc = [](const std::string& rest) {
    return contains(rewritten(kernel_with("ld.global.u32 r, [p];" + rest), {{LoadMode::nc}}),
                    ".nc");
  };
  CHECK(
      gets_nc("st.shared.u32 [q], r; st.local.u32 [q], r; cp.async.ca.shared.global [q], [p], 4;"));
  for (const char* write :
       {"st.global.u32 [q], r;", "st.u32 [q], r;", "atom.add.u32 r, [q], 1;", "call elsewhere;",
        "cp.async.bulk.global.shared::cta.bulk_group [q], [s], 16;",
        "sust.b.1d.b32.trap [q, {r}], r;", "invented [q];", "ld.volatile.global.u32 s, [q];",
        "fence.sc.gpu;"}) {
    CAPTURE(write);
    CHECK_FALSE(gets_nc(write));
  }
}

TEST_CASE("a promise covers the addresses that certainly come from that argument") {
  CHECK(is_read_only("cvta.to.global.u64 b, p; mul.wide.u32 o, i, 4; add.s64 a, o, b;"));
  CHECK(is_read_only("mov.u64 a, p; loop: add.s64 a, a, 16; mad.wide.u32 a, i, 4, a;"));
  CHECK(is_read_only("add.s64 b, p, 8; selp.b64 a, p, b, g;"));
  CHECK_FALSE(is_read_only("selp.b64 a, p, q, g;"));
  // In these the first argument may be the offset.
  CHECK_FALSE(is_read_only("add.s64 a, q, p;"));
  CHECK_FALSE(is_read_only("cvta.to.global.u64 b, q; add.s64 a, b, p;"));
  CHECK_FALSE(is_read_only("mov.u64 b, variable; add.s64 a, b, p;"));
  CHECK_FALSE(is_read_only("ld.global.u64 b, [q]; add.s64 c, b, p; cvta.to.global.u64 a, c;"));
  CHECK(is_read_only("cvta.to.global.u64 b, p; add.s64 a, b, q;"));
  CHECK_FALSE(is_read_only("mov.u64 a, p; @g mov.u64 a, q;"));
  CHECK_FALSE(is_read_only("mov.u64 a, p; mov.u64 b, p; mov.u64 a, b; mov.u64 b, q;"));
  CHECK_FALSE(is_read_only("sub.s64 d, q, p; add.s64 a, p, d;"));
  CHECK_FALSE(is_read_only("ld.global.u64 a, [p];"));
  CHECK_FALSE(is_read_only("mad.lo.s64 a, p, 2, q;"));
  CHECK_FALSE(is_read_only("mov.u64 a, p; mov.b64 a, {x, y};"));
  CHECK_THROWS_WITH(
      is_read_only("add.s64 a, p, 4; st.global.u32 [a], 0;"),
      "k writes through argument 0, so that is not read-only; arguments are counted from 0");
}

TEST_CASE("a promise follows a pointer into a function, if every call passes it") {
  const auto gets_nc = [](const std::vector<std::string>& pointers) {
    std::string body = "st.global.u32 [q], 0;";
    for (const std::string& pointer : pointers)
      body += "{.param .b64 x; st.param.b64 [x], " + pointer + "; call.uni f, (x);}";
    const std::string function =
        ".func f(.param .b64 a) { ld.param.u64 b, [a]; ld.global.u32 r, [b]; }\n";
    return contains(
        rewritten(kernel_with(body, function), {{.load = LoadMode::nc, .read_only = {0}}}), ".nc");
  };
  CHECK(gets_nc({"p", "p"}));
  CHECK_FALSE(gets_nc({"p", "q"}));
  CHECK_FALSE(gets_nc({"q", "p"}));
}

TEST_CASE("a rule can name one instruction, and the later rule wins") {
  const std::string text =
      kernel_with("ld.global.u32 r, [p]; ld.global.u32 s, [p+4]; ld.global.u32 t, [q];");
  CHECK(
      rewritten(text, {{LoadMode::ca},
                       {.load = LoadMode::cs, .argument = 0},
                       {.load = LoadMode::lu, .access = 2}}) ==
      kernel_with("ld.global.cs.u32 r, [p]; ld.global.lu.u32 s, [p+4]; ld.global.ca.u32 t, [q];"));
  CHECK_THROWS_AS(rewritten(text, {{.load = LoadMode::cs, .access = 4}}), Error);
}

TEST_CASE("a function with a variable of its own is not copied") {
  const std::string text =
      kernel_with("call f;", ".visible .func f() { .global .u32 v; ld.global.u32 r, [v]; }\n");
  CHECK_THROWS_AS(rewritten(text, {{.load = LoadMode::cs, .kernel = "k"}}), Error);
  CHECK(contains(rewritten(text, {{LoadMode::cs}}), "ld.global.cs.u32"));
}

TEST_CASE("what is no PTX is refused with its line") {
  CHECK_THROWS_WITH(ptx::Unit("int main() {}"), "it is no PTX, as it does not start with .version");
  CHECK_THROWS_WITH(ptx::Unit(".version 8.0\n/*"), "line 2 of the PTX: a comment has no end");
  CHECK_THROWS_WITH(ptx::Unit(".version 8.0\n.entry k() {\nret;"),
                    "line 3 of the PTX: it ends in the middle of a statement");
  CHECK_THROWS_WITH(ptx::Unit(".version 8.0\n.entry k() {\nret\n}"),
                    "line 4 of the PTX: a statement has no semicolon");
}

}  // namespace gcache::test
