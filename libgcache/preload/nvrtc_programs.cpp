// Follows what a program asks of NVRTC, and answers from the cache.
//
// The real NVRTC gets every call up to the compile, so its program is always ready to be compiled.
// The compile itself goes through the cache, and a miss runs in a worker as for `gcache compile`:
// the host's own file calls are never hooked. The getters then answer from the entry. Whatever else
// is asked of a program, and every mistake, goes to the real NVRTC, which first does the compile
// that it was spared. So an answer is either one that NVRTC gave for this input, or NVRTC's own.
#include <nvrtc.h>

#include <mutex>

#include "base/file.hpp"
#include "base/text.hpp"
#include "compilers/nvrtc.hpp"
#include "preload/handles.hpp"
#include "preload/host_library.hpp"
#include "preload/session.hpp"
#include "preload/watchers.hpp"

namespace gcache {
namespace {

// The NVRTC that `function` is of.
std::vector<std::string> libraries_of(AnyFunction function) {
  const HostLibrary library(function);
  auto* version = library.find<decltype(nvrtcVersion)>("nvrtcVersion");
  int major = 0;
  int minor = 0;
  if (version == nullptr || version(&major, &minor) != NVRTC_SUCCESS) {
    throw Uncacheable(uncached::unsupported, library.path() + " tells no version");
  }
  const std::string builtins = std::string(folder_of(library.path())) + "libnvrtc-builtins.so." +
                               std::to_string(major) + "." + std::to_string(minor);
  if (!stamp_of(builtins)) throw Uncacheable(uncached::unobserved, "there is no " + builtins);
  return {library.path(), builtins};
}

class NvrtcProgram {
 public:
  explicit NvrtcProgram(const HookedCall& create) {
    const auto* name = create.argument<const char*>(2);
    order_.text = create.argument<const char*>(1);
    order_.name = name != nullptr && *name != '\0' ? name : "default_program";
    const int count = create.argument<int>(3);
    auto texts = texts_at(create.argument<const char* const*>(4), count);
    auto names = texts_at(create.argument<const char* const*>(5), count);
    if (texts && names) {
      order_.header_texts = std::move(*texts);
      order_.header_names = std::move(*names);
    } else {
      obstacle_ = "a header of it is null";
    }
  }

  Word handle(const HookedCall& call) {
    const std::lock_guard guard(mutex_);
    const std::string_view name = call.name;
    if (outputs_) {
      if (answer(call)) return NVRTC_SUCCESS;
      catch_up(call);
    }
    if (name == "nvrtcCompileProgram") return compile(call);
    const Word result = call.forward();
    if (name == "nvrtcAddNameExpression") {
      if (is_success(result)) order_.name_expressions.emplace_back(call.argument<const char*>(1));
    } else if (!name.starts_with("nvrtcGet")) {
      obstacle_ = "it uses " + std::string(name);
      // This private function compiles.
      if (name == "__nvrtcCPEx") note_uncached({uncached::unsupported, obstacle_});
    }
    return result;
  }

 private:
  Word compile(const HookedCall& call) {
    auto options = texts_at(call.argument<const char* const*>(2), call.argument<int>(1));
    if (!options) return call.forward();
    order_.options = std::move(*options);
    try {
      if (!obstacle_.empty()) throw Uncacheable(uncached::unsupported, obstacle_);
      order_.libraries = libraries_of(call.real);
      NvrtcCompilation compilation(order_);
      outputs_ = outputs_through_cache(compilation);
    } catch (const Uncacheable& cause) {
      note_uncached(cause);
    }
    obstacle_ = "its program was compiled before";
    compile_ = call.real;
    return outputs_ ? Word{NVRTC_SUCCESS} : call.forward();
  }

  void note_uncached(const Uncacheable& cause) const {
    record_uncached(label_of(order_), order_.name, cause);
  }

  // False if the entry does not say that this call succeeds.
  bool answer(const HookedCall& call) const {
    std::string_view name = call.name;
    if (call.words[1] == 0 || !name.starts_with(getter_prefix)) return false;
    name.remove_prefix(getter_prefix.size());
    if (name == "LoweredName") {
      const std::string* lowered =
          find_output(*outputs_, lowered_name_role, call.argument<const char*>(1));
      if (lowered == nullptr || call.words[2] == 0) return false;
      *call.argument<const char**>(2) = lowered->c_str();
      return true;
    }
    for (const auto& [getter, role] : nvrtc_getters) {
      const bool wants_size = name == std::string(getter) + "Size";
      const std::string* bytes =
          wants_size || name == getter ? find_output(*outputs_, role) : nullptr;
      if (bytes == nullptr) continue;
      if (wants_size) {
        *call.argument<std::size_t*>(1) = bytes->size();
      } else {
        bytes->copy(call.argument<char*>(1), bytes->size());
      }
      return true;
    }
    return false;
  }

  void catch_up(const HookedCall& asking) {
    if (asking.name != std::string_view("nvrtcCompileProgram")) {
      note_uncached({uncached::unsupported, "the program called " + std::string(asking.name)});
    }
    const std::vector<const char*> options = c_strings(order_.options);
    call_with(compile_, {asking.words[0], options.size(), to_word(options.data())});
    // The program may still hold pointers to lowered names.
    retired_ = std::move(*outputs_);
    outputs_.reset();
  }

  static constexpr std::string_view getter_prefix = "nvrtcGet";

  std::mutex mutex_;
  NvrtcOrder order_;
  // Why its next compile cannot go through the cache.
  std::string obstacle_;
  AnyFunction compile_ = nullptr;
  // While the real NVRTC has been spared the compile.
  std::optional<std::vector<Output>> outputs_;
  std::vector<Output> retired_;
};

}  // namespace

Word watch_nvrtc(const HookedCall& call) {
  const std::string_view name = call.name;
  auto& programs = Handles<NvrtcProgram>::all();
  if (name == "nvrtcCreateProgram") {
    const Word result = call.forward();
    if (is_success(result))
      programs.add(*call.argument<Word*>(0), std::make_shared<NvrtcProgram>(call));
    return result;
  }
  if (name == "nvrtcDestroyProgram") {
    if (call.words[0] != 0) programs.take(*call.argument<Word*>(0));
    return call.forward();
  }
  const auto program = programs.find(call.words[0]);
  return program ? program->handle(call) : call.forward();
}

}  // namespace gcache
