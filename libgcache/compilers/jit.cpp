#include "compilers/jit.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "compilers/naming.hpp"
#include "compilers/run_worker.hpp"
#include "observe/derive.hpp"

namespace gcache {

Label label_of(const JitOrder& order) {
  std::vector<std::string> options;
  std::string name = nameless_module;
  for (const JitCall& call : order.calls) {
    options.insert(options.end(), call.options.begin(), call.options.end());
    if (name == nameless_module) name = first_kernel_in(call.bytes);
  }
  return {std::string(order.compiler->name), name, arch_among(options)};
}

JitCompilation::JitCompilation(const JitOrder& order, Goal goal) : order_(order), goal_(goal) {
  request_.label = label_of(order);
  for (const JitCall& call : order.calls) {
    request_.arguments.push_back({"call", order.symbol(call.function->name), {}});
    for (const std::string& option : call.options) {
      if (option == "-time") throw Uncacheable(uncached::clock, "-time asks for timings");
      makes_ir_ = makes_ir_ || contains(option, "gen-lto");
      request_.arguments.push_back({"option", option, {}});
    }
    if (contains(call.function->parameters, "b")) add_input(call);
  }
}

void JitCompilation::add_input(const JitCall& call) {
  const std::string input = "input " + std::to_string(request_.sources.size() + 1);
  request_.sources.push_back({input, sha256(call.bytes), std::nullopt});
  request_.arguments.push_back({"input type", std::to_string(call.type), {}});
  if (!call.name) return;
  if (call.name->starts_with('/') || seems_generated(*call.name)) {
    request_.arguments.push_back({"input name", "", roots_.add_name(input, *call.name)});
  } else {
    request_.arguments.push_back({"input name", *call.name, {}});
  }
}

const Request& JitCompilation::request(DigestMemo& memo) {
  request_.compiler_digest = library_.digest(memo);
  return request_;
}

Product JitCompilation::run() {
  const auto start = std::chrono::steady_clock::now();
  const File log = File::in_memory("the log of file calls");
  const HelperRun worker = run_worker("jit-worker", order_.encode(), log);
  Product product;
  product.milliseconds = milliseconds_since(start);
  JitReply reply;
  try {
    reply = JitReply::decode(worker.reply);
  } catch (const Damage&) {
    return product;
  }
  blind_spot_ = reply.blind_spot;
  observations_ = read_observations(log.contents());
  // What the compiler prints belongs on the program's own streams.
  product.succeeded = worker.printed.empty() &&
                      reply.calls_made + (goal_ == Goal::outputs ? 0 : 1) >= order_.calls.size();
  for (std::size_t i = 0; i + 1 < reply.answers.size(); i += 2) {
    product.outputs.push_back({reply.answers[i], "", std::move(reply.answers[i + 1])});
  }
  return product;
}

std::vector<Input> JitCompilation::inputs(const Product& product, DigestMemo& memo) {
  if (!blind_spot_.empty()) throw Uncacheable(uncached::unobserved, blind_spot_);
  library_.check_unchanged();
  std::erase_if(observations_, is_about_worker);
  Leaks leaks;
  // LTO-IR holds the names, compressed.
  const std::string* ir = find_output(product.outputs, "ltoir");
  leaks.names = makes_ir_ || (ir != nullptr && !ir->empty());
  leaks.shows = [&](std::string_view text) { return any_holds(product.outputs, text); };
  return derive_inputs(observations_, request_, roots_, leaks, memo);
}

}  // namespace gcache
