// Follows what a program asks of NVVM and nvJitLink, and answers from the cache. As with NVRTC, the
// real library gets all that is cheap, and does the work that it was spared before it is asked
// anything to which the cache has no answer.
//
// nvJitLink compiles PTX when it is added, and says there and then if it is bad. So such an input
// is held back only if the cache knows that it is accepted. It knows that from the link as it would
// be if it ended there, which mostly it does: that entry then also answers the rest.
#include <mutex>

#include "base/file.hpp"
#include "base/text.hpp"
#include "compilers/jit.hpp"
#include "preload/handles.hpp"
#include "preload/host_library.hpp"
#include "preload/session.hpp"
#include "preload/watchers.hpp"

namespace gcache {
namespace {

// Of nvJitLinkInputType.
constexpr std::uint32_t ptx_input = 2;
constexpr std::uint32_t any_input = 10;

// A miss compiles all earlier inputs again. So from here on, PTX is tried on its own.
constexpr int most_trial_links = 3;

// __nvJitLinkAddData_13_0 is "AddData" and "_13_0".
struct SplitName {
  std::string_view function;
  std::string_view suffix;

  SplitName(std::string_view name, const JitCompiler& compiler) {
    name.remove_prefix(name.find(compiler.prefix) + compiler.prefix.size());
    function = name.substr(0, name.find('_'));
    suffix = name.substr(function.size());
  }
};

class JitProgram {
 public:
  JitProgram(const JitCompiler& compiler, const HookedCall& create, JitCall call)
      : library_(create.real),
        order_{
            &compiler, library_.path(), std::string(SplitName(create.name, compiler).suffix), {}},
        handle_(*create.argument<Word*>(0)) {
    order_.calls.push_back(std::move(call));
  }
  JitProgram(const JitProgram&) = delete;
  JitProgram& operator=(const JitProgram&) = delete;
  ~JitProgram() {
    if (has_second_handle_) make({order_.compiler->function("Destroy")});
  }

  Word handle(const HookedCall& hooked) {
    const std::lock_guard guard(mutex_);
    const std::string_view name = SplitName(hooked.name, *order_.compiler).function;
    if (const auto result = is_compiled_ ? answer(name, hooked) : std::nullopt) return *result;
    std::optional<JitCall> call =
        is_followed_ && !is_compiled_ ? model(name, hooked) : std::nullopt;
    if (!call) {
      // A question changes nothing. If the library is up to date, the cache can still be of use.
      if (!name.starts_with("Get") || is_compiled_ || held_back_ > 0) {
        hand_back("the program called " + std::string(hooked.name));
      }
      const JitFunction* function = order_.compiler->function(name);
      if (function != nullptr && function->stage == JitStage::compile) count_as_uncached();
      return forward(hooked);
    }
    if (call->function->stage == JitStage::compile) return compile(std::move(*call), hooked);
    if (compiles_at_once(*call)) return add_ptx(std::move(*call), hooked);
    const Word result = forward(hooked);
    if (is_success(result)) {
      order_.calls.push_back(std::move(*call));
      outputs_.reset();
      return result;
    }
    hand_back(std::string(hooked.name) + " failed");
    return has_second_handle_ ? forward(hooked) : result;
  }

 private:
  // A file counts as its bytes: it may be gone by the time of the link.
  [[nodiscard]] std::optional<JitCall> model(std::string_view name,
                                             const HookedCall& hooked) const {
    if (name == "AddFile" && hooked.words[2] != 0) {
      const std::string path = hooked.argument<const char*>(2);
      auto bytes = regular_files_bytes(path);
      if (!bytes) return std::nullopt;
      return JitCall{order_.compiler->function("AddData"), hooked.argument<std::uint32_t>(1),
                     std::move(*bytes), path};
    }
    const JitFunction* function = order_.compiler->function(name);
    return function != nullptr ? JitCall::from_words(*function, hooked.words) : std::nullopt;
  }

  static bool compiles_at_once(const JitCall& call) {
    return call.type == ptx_input ||
           (call.type == any_input && starts_like_ptx(call.bytes.c_str()));
  }

  Word add_ptx(JitCall call, const HookedCall& hooked) {
    const bool is_whole = held_back_ < most_trial_links;
    JitOrder trial{order_.compiler, order_.library, order_.suffix,
                   is_whole ? order_.calls : std::vector{order_.calls.front()}};
    trial.calls.push_back(call);
    trial.calls.push_back({order_.compiler->function("Complete")});
    outputs_ = through_cache(trial, JitCompilation::Goal::inputs_accepted);
    if (!outputs_) {
      hand_back();
      return forward(hooked);
    }
    if (!is_whole) outputs_.reset();
    order_.calls.push_back(std::move(call));
    ++held_back_;
    return 0;
  }

  Word compile(JitCall call, const HookedCall& hooked) {
    order_.calls.push_back(std::move(call));
    if (!outputs_) outputs_ = through_cache(order_, JitCompilation::Goal::outputs);
    is_compiled_ = outputs_ && !outputs_->empty();
    if (is_compiled_) return 0;
    order_.calls.pop_back();
    if (outputs_) note_uncached({uncached::failed, ""});
    hand_back();
    return forward(hooked);
  }

  std::optional<std::vector<Output>> through_cache(const JitOrder& order,
                                                   JitCompilation::Goal goal) const {
    try {
      JitCompilation compilation(order, goal);
      return outputs_through_cache(compilation);
    } catch (const Uncacheable& cause) {
      note_uncached(cause);
      return std::nullopt;
    }
  }

  // Nothing if the entry does not tell.
  [[nodiscard]] std::optional<Word> answer(std::string_view name, const HookedCall& hooked) const {
    const bool wants_size = name.ends_with("Size");
    const JitGetter* getter =
        order_.compiler->getter(name.substr(0, name.size() - (wants_size ? 4 : 0)));
    if (getter == nullptr || hooked.words[1] == 0) return std::nullopt;
    const auto held = [&](std::string_view mark) {
      return find_output(*outputs_, std::string(getter->role).append(mark));
    };
    if (const std::string* refusal = held(refusal_mark)) return parse_number(*refusal);
    const std::string* bytes = held("");
    if (bytes == nullptr) return std::nullopt;
    if (wants_size) {
      *hooked.argument<std::size_t*>(1) = bytes->size();
    } else {
      char* end = std::copy(bytes->begin(), bytes->end(), hooked.argument<char*>(1));
      if (held(overrun_mark) != nullptr) *end = '\0';
    }
    return 0;
  }

  // From here on, the real library gets every call. `cause` is for a compile that has not been
  // counted. It counts once there is one: a program may only be trying out an option.
  void hand_back(const std::string& cause = {}) {
    if (!std::exchange(is_followed_, false)) return;
    uncounted_cause_ = cause;
    if (held_back_ > 0 || is_compiled_) count_as_uncached();
    // The order of the inputs counts, and the program's handle may have those that came later.
    if (held_back_ > 0) {
      has_second_handle_ = true;
      for (const JitCall& call : order_.calls) make(call);
    } else if (is_compiled_) {
      make(order_.calls.back());
    }
    is_compiled_ = false;
  }

  void count_as_uncached() {
    if (!uncounted_cause_.empty()) note_uncached({uncached::unsupported, uncounted_cause_});
    uncounted_cause_.clear();
  }

  void make(const JitCall& call) {
    call.make(library_.find(order_.symbol(call.function->name)), handle_);
  }

  [[nodiscard]] Word forward(HookedCall hooked) const {
    hooked.words[0] = handle_;
    return hooked.forward();
  }

  void note_uncached(const Uncacheable& cause) const {
    const Label label = label_of(order_);
    record_uncached(label, label.name, cause);
  }

  std::mutex mutex_;
  HostLibrary library_;
  JitOrder order_;
  Word handle_;
  bool has_second_handle_ = false;
  bool is_followed_ = true;
  std::string uncounted_cause_;
  // How many inputs the real library has been spared, and whether the compile too.
  int held_back_ = 0;
  bool is_compiled_ = false;
  // Of the calls so far, with the compile after them.
  std::optional<std::vector<Output>> outputs_;
};

}  // namespace

Word watch_jit(const HookedCall& call) {
  const JitCompiler& compiler = call.family == Family::nvvm ? nvvm_compiler : nvjitlink_compiler;
  const JitFunction* function = compiler.function(SplitName(call.name, compiler).function);
  auto& programs = Handles<JitProgram>::all();
  if (function != nullptr && function->stage == JitStage::create) {
    const Word result = call.forward();
    if (auto first =
            is_success(result) ? JitCall::from_words(*function, call.words) : std::nullopt) {
      programs.add(*call.argument<Word*>(0),
                   std::make_shared<JitProgram>(compiler, call, std::move(*first)));
    }
    return result;
  }
  if (function != nullptr && function->stage == JitStage::destroy) {
    if (call.words[0] != 0) programs.take(*call.argument<Word*>(0));
    return call.forward();
  }
  const auto program = programs.find(call.words[0]);
  return program ? program->handle(call) : call.forward();
}

}  // namespace gcache
