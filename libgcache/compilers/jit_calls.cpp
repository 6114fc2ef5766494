#include "compilers/jit_calls.hpp"

#include "base/codec.hpp"
#include "base/text.hpp"

namespace gcache {
namespace {

// Changes with the messages, as a running program can outlive an upgrade of its worker.
constexpr std::uint64_t jit_protocol = 1;

// NOLINTBEGIN(modernize-avoid-c-arrays): they size themselves
constexpr JitFunction nvvm_functions[]{{"CreateProgram", JitStage::create, "H"},
                                       {"AddModuleToProgram", JitStage::add, "hbsn"},
                                       {"LazyAddModuleToProgram", JitStage::add, "hbsn"},
                                       {"VerifyProgram", JitStage::check, "hco"},
                                       {"CompileProgram", JitStage::compile, "hco"},
                                       {"DestroyProgram", JitStage::destroy, "H"}};
constexpr JitGetter nvvm_getters[]{{"GetCompiledResult", "result"}, {"GetProgramLog", "log"}};

constexpr JitFunction nvjitlink_functions[]{{"Create", JitStage::create, "Hco"},
                                            {"AddData", JitStage::add, "htbsn"},
                                            {"Complete", JitStage::compile, "h"},
                                            {"Destroy", JitStage::destroy, "H"}};
// The logs come first, so that no refusal of another getter is in them.
constexpr JitGetter nvjitlink_getters[]{{"GetInfoLog", "log"},
                                        {"GetErrorLog", "errors"},
                                        {"GetLinkedCubin", "cubin"},
                                        {"GetLinkedPtx", "ptx"},
                                        {"GetLinkedLTOIR", "ltoir"}};

constexpr JitFunction driver_functions[]{{"Create", JitStage::create, "Hsb"},
                                         {"Compile", JitStage::compile, "hco"}};
constexpr JitGetter driver_getters[]{
    {"GetCompiledProgram", "cubin"}, {"GetInfoLog", "log"}, {"GetErrorLog", "errors"}};
// NOLINTEND(modernize-avoid-c-arrays)

template <class Known>
const Known* named(std::span<const Known> all, std::string_view name) {
  for (const Known& known : all) {
    if (known.name == name) return &known;
  }
  return nullptr;
}

}  // namespace

constinit const JitCompiler nvvm_compiler{"nvvm", "nvvm", nvvm_functions, nvvm_getters};
constinit const JitCompiler nvjitlink_compiler{"nvjitlink", "nvJitLink", nvjitlink_functions,
                                               nvjitlink_getters};
constinit const JitCompiler driver_compiler{"driver", "nvPTXCompiler", driver_functions,
                                            driver_getters};

const JitFunction* JitCompiler::function(std::string_view wanted) const {
  return named(functions, wanted);
}

const JitGetter* JitCompiler::getter(std::string_view wanted) const {
  return named(getters, wanted);
}

std::optional<JitCall> JitCall::from_words(const JitFunction& function, const Words& words) {
  const auto takes = [&](char letter) {
    return function.parameters.find(letter) != std::string_view::npos;
  };
  const auto word = [&](char letter) { return words.at(function.parameters.find(letter)); };
  JitCall call{&function};
  if (takes('t')) call.type = from_word<std::uint32_t>(word('t'));
  if (takes('b')) {
    if (word('b') == 0) return std::nullopt;
    call.bytes.assign(from_word<const char*>(word('b')), word('s'));
  }
  if (takes('n') && word('n') != 0) call.name = from_word<const char*>(word('n'));
  if (takes('o')) {
    auto options = texts_at(from_word<const char* const*>(word('o')), from_word<int>(word('c')));
    if (!options) return std::nullopt;
    call.options = std::move(*options);
  }
  return call;
}

int JitCall::make(AnyFunction address, Word& handle) const {
  const std::vector<const char*> option_pointers = c_strings(options);
  constexpr std::string_view letters = "Hhtbsnco";
  const Words by_letter{to_word(&handle),
                        handle,
                        type,
                        to_word(bytes.c_str()),
                        bytes.size(),
                        name ? to_word(name->c_str()) : 0,
                        options.size(),
                        to_word(option_pointers.data())};
  Words words{};
  for (std::size_t i = 0; i < function->parameters.size(); ++i) {
    words.at(i) = by_letter.at(letters.find(function->parameters[i]));
  }
  return static_cast<int>(call_with(address, words));
}

std::string JitOrder::symbol(std::string_view function) const {
  return std::string(suffix.empty() ? "" : "__").append(compiler->prefix).append(function) + suffix;
}

std::string JitOrder::encode() const {
  Encoder out;
  out.number(jit_protocol).text(compiler->name).text(library).text(suffix).number(calls.size());
  for (const JitCall& call : calls) {
    out.text(call.function->name).number(call.type).text(call.bytes).texts(call.options);
    out.number(call.name ? 1 : 0).text(call.name.value_or(""));
  }
  return out.take();
}

JitOrder JitOrder::decode(std::string_view bytes) {
  Decoder in(bytes);
  if (in.number() != jit_protocol) throw Error("the worker is of another version of gcache");
  JitOrder order;
  const std::string_view name = in.text();
  for (const JitCompiler* known : {&nvvm_compiler, &nvjitlink_compiler, &driver_compiler}) {
    if (known->name == name) order.compiler = known;
  }
  if (order.compiler == nullptr) throw Damage("an order names no compiler");
  order.library = in.text();
  order.suffix = in.text();
  order.calls.resize(in.count(UINT64_MAX, "a list"));
  for (JitCall& call : order.calls) {
    call.function = order.compiler->function(in.text());
    call.type = static_cast<std::uint32_t>(in.number());
    call.bytes = in.text();
    call.options = in.texts(UINT64_MAX, "a list");
    const bool has_name = in.number() != 0;
    if (const std::string_view text = in.text(); has_name) call.name = text;
  }
  return order;
}

std::string JitReply::encode() const {
  return Encoder().number(calls_made).text(blind_spot).texts(answers).take();
}

JitReply JitReply::decode(std::string_view bytes) {
  Decoder in(bytes);
  return {in.number(), std::string(in.text()), in.texts(UINT64_MAX, "a list")};
}

}  // namespace gcache
