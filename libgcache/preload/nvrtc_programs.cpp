// Follows what a program asks of NVRTC, and answers from the cache.
//
// The real NVRTC gets every call up to the compile, so its program is always ready to be compiled.
// The compile itself goes through the cache, and a miss runs in a worker as for `gcache compile`:
// the host's own file calls are never hooked. The getters then answer from the entry. Whatever else
// is asked of a program, and every mistake, goes to the real NVRTC, which first does the compile
// that it was spared. So an answer is either one that NVRTC gave for this input, or NVRTC's own.
#include <dlfcn.h>
#include <nvrtc.h>
#include <pthread.h>

#include <cstring>
#include <map>
#include <mutex>

#include "base/file.hpp"
#include "base/text.hpp"
#include "compilers/nvrtc.hpp"
#include "preload/guest.hpp"
#include "preload/session.hpp"

namespace gcache {
namespace {

template <class T>
T argument(const HookedCall& call, std::size_t index) {
  if constexpr (std::is_pointer_v<T>) {
    return reinterpret_cast<T>(call.words.at(index));  // NOLINT(performance-no-int-to-ptr)
  } else {
    return static_cast<T>(call.words.at(index));
  }
}

// Only the lower half of the word is an nvrtcResult.
bool succeeded(Word result) { return static_cast<int>(result) == NVRTC_SUCCESS; }

// Nothing if one is null.
std::optional<std::vector<std::string>> texts_at(const char* const* texts, int count) {
  if (count < 0 || (count > 0 && texts == nullptr)) return std::nullopt;
  if (std::find(texts, texts + count, nullptr) != texts + count) return std::nullopt;
  return std::vector<std::string>(texts, texts + count);
}

// The NVRTC that `function` is of.
std::vector<std::string> libraries_of(AnyFunction function) {
  Dl_info file{};
  dladdr(reinterpret_cast<void*>(function), &file);
  const std::unique_ptr<void, int (*)(void*)> library(
      dlopen(file.dli_fname, RTLD_LAZY | RTLD_NOLOAD), dlclose);
  auto* version = reinterpret_cast<decltype(&nvrtcVersion)>(
      library ? dlsym(library.get(), "nvrtcVersion") : nullptr);
  int major = 0;
  int minor = 0;
  if (version == nullptr || version(&major, &minor) != NVRTC_SUCCESS) {
    throw Uncacheable(uncached::unsupported, std::string(file.dli_fname) + " tells no version");
  }
  const std::string builtins = std::string(folder_of(file.dli_fname)) + "libnvrtc-builtins.so." +
                               std::to_string(major) + "." + std::to_string(minor);
  if (!stamp_of(builtins)) throw Uncacheable(uncached::unobserved, "there is no " + builtins);
  return {file.dli_fname, builtins};
}

class NvrtcProgram {
 public:
  explicit NvrtcProgram(const HookedCall& create) {
    const auto* name = argument<const char*>(create, 2);
    order_.text = argument<const char*>(create, 1);
    order_.name = name != nullptr && *name != '\0' ? name : "default_program";
    const int count = argument<int>(create, 3);
    auto texts = texts_at(argument<const char* const*>(create, 4), count);
    auto names = texts_at(argument<const char* const*>(create, 5), count);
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
      if (succeeded(result)) order_.name_expressions.emplace_back(argument<const char*>(call, 1));
    } else if (!name.starts_with("nvrtcGet")) {
      obstacle_ = "it uses " + std::string(name);
      // This private function compiles.
      if (name == "__nvrtcCPEx") note_uncached({uncached::unsupported, obstacle_});
    }
    return result;
  }

 private:
  Word compile(const HookedCall& call) {
    auto options = texts_at(argument<const char* const*>(call, 2), argument<int>(call, 1));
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

  [[nodiscard]] const std::string* output(std::string_view role, std::string_view name = {}) const {
    for (const Output& held : *outputs_) {
      if (held.role == role && held.name == name) return &held.bytes;
    }
    return nullptr;
  }

  // False if the entry does not say that this call succeeds.
  bool answer(const HookedCall& call) const {
    std::string_view name = call.name;
    if (call.words[1] == 0 || !name.starts_with(getter_prefix)) return false;
    name.remove_prefix(getter_prefix.size());
    if (name == "LoweredName") {
      const std::string* lowered = output(lowered_name_role, argument<const char*>(call, 1));
      if (lowered == nullptr || call.words[2] == 0) return false;
      *argument<const char**>(call, 2) = lowered->c_str();
      return true;
    }
    for (const auto& [getter, role] : nvrtc_getters) {
      const bool wants_size = name == std::string(getter) + "Size";
      const std::string* bytes = wants_size || name == getter ? output(role) : nullptr;
      if (bytes == nullptr) continue;
      if (wants_size) {
        *argument<std::size_t*>(call, 1) = bytes->size();
      } else {
        bytes->copy(argument<char*>(call, 1), bytes->size());
      }
      return true;
    }
    return false;
  }

  void catch_up(const HookedCall& asking) {
    if (asking.name != std::string_view("nvrtcCompileProgram")) {
      note_uncached(
          {uncached::unsupported, "the cache had no answer to " + std::string(asking.name)});
    }
    const std::vector<const char*> options = c_strings(order_.options);
    static_cast<void>(HookedCall{
        "", compile_, {asking.words[0], options.size(), reinterpret_cast<Word>(options.data())}}
                          .forward());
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

// By handle. Never destroyed, as a thread may use NVRTC while another exits.
class Programs {
 public:
  static Programs& all() {
    static Programs& programs = *new Programs;
    return programs;
  }

  void add(Word handle, std::shared_ptr<NvrtcProgram> program) {
    const std::lock_guard guard(mutex_);
    programs_[handle] = std::move(program);
  }
  void remove(Word handle) {
    const std::lock_guard guard(mutex_);
    programs_.erase(handle);
  }
  std::shared_ptr<NvrtcProgram> find(Word handle) {
    const std::lock_guard guard(mutex_);
    const auto found = programs_.find(handle);
    return found == programs_.end() ? nullptr : found->second;
  }

 private:
  Programs() {
    const auto unlock = [] { all().mutex_.unlock(); };
    pthread_atfork([] { all().mutex_.lock(); }, unlock, unlock);
  }

  std::mutex mutex_;
  std::map<Word, std::shared_ptr<NvrtcProgram>> programs_;
};

Word handle(const HookedCall& call) {
  const std::string_view name = call.name;
  Programs& programs = Programs::all();
  if (name == "nvrtcCreateProgram") {
    const Word result = call.forward();
    if (succeeded(result))
      programs.add(*argument<Word*>(call, 0), std::make_shared<NvrtcProgram>(call));
    return result;
  }
  if (name == "nvrtcDestroyProgram") {
    if (call.words[0] != 0) programs.remove(*argument<Word*>(call, 0));
    return call.forward();
  }
  const auto program = programs.find(call.words[0]);
  return program ? program->handle(call) : call.forward();
}

}  // namespace
}  // namespace gcache

gcache::Word gcache_guest_call(const gcache::HookedCall* call) noexcept {
  try {
    return gcache::handle(*call);
  } catch (const std::exception& error) {
    // What is left is a lack of memory.
    gcache::warn_program(error.what());
    return NVRTC_ERROR_OUT_OF_MEMORY;
  }
}
