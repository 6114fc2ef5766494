// The worker in which NVRTC runs one compile.
#include "base/process.hpp"
#include "compilers/nvrtc_calls.hpp"
#include "compilers/worker/worker.hpp"
#include "observe/hooks.hpp"

namespace gcache {

WorkerReply serve(std::string_view bytes) {
  const auto begin = [](const NvrtcTask& begun) {
    gcache_observe_begin(helper_side_channel, !begun.is_hooked_call());
  };
  return call_nvrtc(NvrtcTask::decode(bytes), {load_compiler, begin, end_observing, false});
}

}  // namespace gcache
