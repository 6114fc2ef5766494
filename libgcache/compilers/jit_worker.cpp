// The worker in which NVVM, nvJitLink or the driver's PTX compiler runs one compile.
#include <dlfcn.h>

#include "base/errors.hpp"
#include "base/process.hpp"
#include "compilers/jit_calls.hpp"
#include "compilers/worker.hpp"
#include "observe/hooks.hpp"

namespace gcache {
namespace {

void ask_getter(const JitGetter& getter, AnyFunction get_size, AnyFunction get, Word handle,
                std::vector<std::string>& answers) {
  constexpr char unwritten = '?';
  std::size_t size = 0;
  if (get_size == nullptr || get == nullptr) return;
  const auto sized = static_cast<int>(call_with(get_size, {handle, to_word(&size)}));
  std::string bytes(size + 1, unwritten);
  if (static_cast<int>(call_with(get, {handle, to_word(bytes.data())})) != sized) {
    throw Error("a getter and its size disagree");
  }
  if (sized != 0) {
    answers.push_back(std::string(getter.role).append(refusal_mark));
    answers.push_back(std::to_string(sized));
    return;
  }
  if (bytes.back() != unwritten) {
    answers.push_back(std::string(getter.role).append(overrun_mark));
    answers.emplace_back();
  }
  bytes.pop_back();
  answers.emplace_back(getter.role);
  answers.push_back(std::move(bytes));
}

JitReply make_calls(const JitOrder& order) {
  // Before the loading, as a library may read the environment then.
  gcache_observe_begin(helper_side_channel, false);
  void* library = load_compiler(order.library);
  const auto find = [&](std::string_view function) {
    return reinterpret_cast<AnyFunction>(dlsym(library, order.symbol(function).c_str()));
  };
  JitReply reply;
  Word handle = 0;
  for (const JitCall& call : order.calls) {
    const AnyFunction function = find(call.function->name);
    if (function == nullptr || call.make(function, handle) != 0) break;
    ++reply.calls_made;
  }
  if (reply.calls_made == order.calls.size()) {
    for (const JitGetter& getter : order.compiler->getters) {
      ask_getter(getter, find(std::string(getter.name) + "Size"), find(getter.name), handle,
                 reply.answers);
    }
  }
  reply.blind_spot = end_observing();
  return reply;
}

}  // namespace

std::string serve(std::string_view order) { return make_calls(JitOrder::decode(order)).encode(); }

}  // namespace gcache
