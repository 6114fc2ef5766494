#include "compilers/fat_binary.hpp"

#include <doctest/doctest.h>

#include "base/atomic_file.hpp"
#include "base/process.hpp"
#include "base/temporary_directory.hpp"
#include "ptx/apply.hpp"
#include "ptx/names.hpp"

namespace gcache::test {
namespace {

std::string made_by_nvcc(std::vector<std::string> args) {
  const TemporaryDirectory directory;
  const std::string source = directory.path() + "/k.cu";
  const std::string output = directory.path() + "/out";
  replace_file(source,
               "namespace { __global__ void k(const int* in, int* out) {\n"
               "*out = *in; } }\n"
               "void* keep = (void*)k;\n");
  args.insert(args.end(), {source, "-o", output});
  REQUIRE(run_program(GCACHE_TEST_NVCC, args, {}, {}));
  return Blob::of_file(output).take();
}

// Returns the PTX's target, or an empty string if there is no PTX for that GPU.
std::string target_for(const std::string& image, unsigned architecture) {
  const auto ptx = ptx_for_gpu(image.data(), architecture);
  if (!ptx) return {};
  return std::string(identifier_at_start_of(ptx->text.substr(ptx->text.find(".target ") + 8)));
}

TEST_CASE("a fat binary gives the PTX of the code that the GPU would run") {
  const std::string mixed = made_by_nvcc({"-fatbin", "-gencode=arch=compute_75,code=compute_75",
                                          "-gencode=arch=compute_80,code=sm_80",
                                          "-gencode=arch=compute_90,code=compute_90",
                                          "-gencode=arch=compute_90a,code=[sm_90a,compute_90a]"});
  CHECK(target_for(mixed, 70).empty());
  CHECK(target_for(mixed, 75) == "sm_75");
  CHECK(target_for(mixed, 86).empty());
  CHECK(target_for(mixed, 90) == "sm_90a");
  CHECK(target_for(mixed, 120) == "sm_90");
  CHECK(target_for(made_by_nvcc({"-fatbin", "-arch=sm_90", "-rdc=true"}), 90).empty());
  CHECK(target_for(made_by_nvcc({"-cubin", "-arch=sm_90"}), 90).empty());
}

TEST_CASE("a rule that is tied to a program's fat binary fits the PTX in its build") {
  const std::string image =
      made_by_nvcc({"-fatbin", "-arch=sm_90", "-lineinfo", "-maxrregcount=40"});
  const EmbeddedPtx embedded = ptx_for_gpu(image.data(), 90).value_or(EmbeddedPtx());
  CHECK(is_any_of("-maxrregcount=40", embedded.options));
  const ptx::Unit unit(embedded.text);
  ptx::Plan plan{{{{.load = LoadMode::cs, .argument = 0}}, {{}, "", 25}}, {}};
  for (ptx::PlanRule& rule : plan.rules)
    rule = ptx::tied_to_code(rule, unit, ptx::kernel_named(unit, "k"));

  const ptx::Applied applied = ptx::apply(plan, made_by_nvcc({"-ptx", "-arch=sm_90"}));
  CHECK(applied.warning.empty());
  CHECK(contains(applied.text.value_or(""), "ld.global.cs"));
  REQUIRE(applied.carveouts.size() == 1);
  CHECK(ptx::carveouts_in(ptx::with_carveouts(applied.text.value_or(""), applied.carveouts)) ==
        applied.carveouts);
}

TEST_CASE("a kernel with a very long name gets a rule that a plan can hold") {
  const std::string text = ".version 8.0\n.target sm_90\n.entry _ZN2ns1kI600" +
                           std::string(600, 'T') + "S1_EEvv() { st.global.u32 [%a], 1; }";
  const ptx::Unit unit(text);
  const ptx::PlanRule rule =
      ptx::tied_to_code({{.store = StoreMode::cs}}, unit, unit.functions.front());
  CHECK(rule.kernel == "k");
  CHECK(ptx::apply({{rule}, {}}, text).text);
}

}  // namespace
}  // namespace gcache::test
