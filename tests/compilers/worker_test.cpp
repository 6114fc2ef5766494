#include <doctest/doctest.h>

#include "compilers/worker_process.hpp"

namespace gcache {

TEST_CASE("a worker's reply comes back whole, or not at all") {
  const WorkerReply sent{
      "failure",
      "unobserved",
      3,
      "log",
      {"sm_80", "sm_90"},
      "ptx",
      {{"cubin", "", std::string(300, '\0')}, {"log", "", ""}, {"lowered name", "f<int>", "_Z1f"}}};
  std::string stream;
  sent.send([&](std::string_view piece) { stream += piece; });

  const WorkerReply got = WorkerReply::decode(stream);
  CHECK(got.failure == sent.failure);
  CHECK(got.unobserved == sent.unobserved);
  CHECK(got.calls_made == sent.calls_made);
  CHECK(got.log == sent.log);
  CHECK((got.supported_archs == sent.supported_archs));
  CHECK((got.ptx == sent.ptx));
  CHECK((got.outputs == sent.outputs));
  for (std::size_t size = 0; size < stream.size(); ++size)
    CHECK_THROWS_AS(WorkerReply::decode(stream.substr(0, size)), Corruption);
}

}  // namespace gcache
