// Where a program hands PTX to the driver, hands it the cubin instead. Loading and linking stay the
// driver's own work, and so does every compile that fails.
#include <cstring>

#include "preload/driver_ptx.hpp"
#include "preload/handles.hpp"
#include "preload/session.hpp"
#include "preload/watchers.hpp"

namespace gcache {
namespace {

// The driver reads up to a terminator.
std::optional<std::string> ptx_in_file(Word path) {
  auto text = path != 0 ? regular_files_bytes(from_word<const char*>(path)) : std::nullopt;
  if (!text || !starts_like_ptx(text->c_str())) return std::nullopt;
  return text->substr(0, text->find('\0'));
}

// `call` has the image as its second word. `loader` takes a cubin there, and the same other words.
Word load(const HookedCall& call, const HostLibrary& driver, AnyFunction loader,
          std::string_view ptx, PtxUse use, const DriverOptions& options) {
  const auto start = std::chrono::steady_clock::now();
  auto code = compile_as_driver(driver, ptx, use, options);
  if (!code || loader == nullptr) return call.forward();
  // A library's options can promise that its image stays.
  const bool must_stay = use == PtxUse::library && call.argument<unsigned>(7) > 0;
  Words words = call.words;
  words[1] =
      to_word(must_stay ? (new std::string(std::move(code->cubin)))->data() : code->cubin.data());
  const Word result = call_with(loader, words);
  // The driver has the last word on its own PTX, as with a target that the GPU is not.
  if (!is_success(result)) {
    options.restore_sizes();
    return call.forward();
  }
  std::string log;
  append_to_log(log, code->log);
  options.write_log(log);
  options.write_wall_time(static_cast<float>(milliseconds_since(start)));
  return result;
}

Word load(const HookedCall& call) {
  const std::string_view name = call.name;
  const Words& words = call.words;
  const bool is_library = name.starts_with("cuLibrary");
  const PtxUse use = is_library ? PtxUse::library : PtxUse::module;
  const DriverOptions options = is_library             ? DriverOptions(words[4], words[2], words[3])
                                : name.ends_with("Ex") ? DriverOptions(words[2], words[3], words[4])
                                                       : DriverOptions();
  const HostLibrary driver(call.real);
  if (name.find("Data") != std::string_view::npos) {
    return load(call, driver, call.real, call.argument<const char*>(1), use, options);
  }
  const auto ptx = ptx_in_file(words[1]);
  const AnyFunction loader = driver.find(is_library ? "cuLibraryLoadData" : "cuModuleLoadData");
  return ptx ? load(call, driver, loader, *ptx, use, options) : call.forward();
}

// The driver writes its log into a buffer here. The program's gets that, with the compiler's
// messages at their places.
class DriverLink {
 public:
  explicit DriverLink(const HookedCall& create)
      : driver_(create.real),
        options_(create.words[0], create.words[1], create.words[2]),
        drivers_log_(options_.log_room(), '\0') {}

  Word create(const HookedCall& call) {
    options_.redirect_log(drivers_log_.data());
    const Word result = call.forward();
    options_.redirect_log(nullptr);
    return with_log(result);
  }

  Word add_data(const HookedCall& call) {
    const auto* data = call.argument<const char*>(2);
    if (call.argument<CUjitInputType>(1) != CU_JIT_INPUT_PTX || data == nullptr)
      return forward(call);
    return add_ptx(call, {data, strnlen(data, call.words[3])}, call.words[4],
                   {call.words[5], call.words[6], call.words[7]});
  }

  Word add_file(const HookedCall& call) {
    const bool is_ptx = call.argument<CUjitInputType>(1) == CU_JIT_INPUT_PTX;
    const auto ptx = is_ptx ? ptx_in_file(call.words[2]) : std::nullopt;
    if (!ptx) return forward(call);
    return add_ptx(call, *ptx, call.words[2], {call.words[3], call.words[4], call.words[5]});
  }

  Word forward(const HookedCall& call) { return with_log(call.forward()); }

 private:
  Word add_ptx(const HookedCall& call, std::string_view ptx, Word name, const DriverOptions& own) {
    const auto code = compile_as_driver(driver_, ptx, PtxUse::link, options_, own);
    if (!code) return forward(call);
    append_to_log(log_, code->log);
    return with_log(call_with(driver_.find("cuLinkAddData_v2"),
                              {call.words[0], CU_JIT_INPUT_CUBIN, to_word(code->cubin.data()),
                               code->cubin.size(), name}));
  }

  Word with_log(Word result) {
    const std::string_view written = drivers_log_.c_str();
    append_to_log(log_, written.substr(std::min(copied_, written.size())));
    copied_ = written.size();
    options_.write_log(log_);
    return result;
  }

  HostLibrary driver_;
  DriverOptions options_;
  std::string drivers_log_;
  std::size_t copied_ = 0;
  std::string log_;
};

}  // namespace

Word watch_driver(const HookedCall& call) {
  const std::string_view name = call.name;
  if (!name.starts_with("cuLink")) return load(call);
  auto& links = Handles<DriverLink>::all();
  if (name.starts_with("cuLinkCreate")) {
    auto link = std::make_shared<DriverLink>(call);
    const Word result = link->create(call);
    if (is_success(result)) links.add(*call.argument<Word*>(3), std::move(link));
    return result;
  }
  const auto link = name == "cuLinkDestroy" ? links.take(call.words[0]) : links.find(call.words[0]);
  if (!link || name == "cuLinkDestroy") return call.forward();
  if (name.starts_with("cuLinkAddData")) return link->add_data(call);
  return name.starts_with("cuLinkAddFile") ? link->add_file(call) : link->forward(call);
}

}  // namespace gcache
