#include "compilers/moded.hpp"

#include <algorithm>

#include "base/file.hpp"
#include "base/text.hpp"
#include "compilers/naming.hpp"
#include "compilers/ptxas_options.hpp"
#include "ptx/modes.hpp"
#include "ptx/rewrite.hpp"

namespace gcache {
namespace {

std::string encode_accesses(const std::vector<MemoryAccess>& accesses) {
  Encoder out;
  for (const MemoryAccess& access : accesses) {
    out.number(access.number).text(access.function).number(access.is_store ? 1 : 0);
    out.text(access.file).number(access.line).number(access.argument ? *access.argument + 1 : 0);
    out.text(access.mode).text(access.left_alone);
  }
  return out.take();
}

}  // namespace

std::vector<MemoryAccess> decode_accesses(std::string_view bytes) {
  std::vector<MemoryAccess> accesses;
  for (Decoder in(bytes); !in.rest().empty();) {
    MemoryAccess& access = accesses.emplace_back();
    access.number = static_cast<unsigned>(in.number());
    access.function = in.text();
    access.is_store = in.number() != 0;
    access.file = in.text();
    access.line = static_cast<unsigned>(in.number());
    if (const auto argument = static_cast<unsigned>(in.number())) access.argument = argument - 1;
    access.mode = in.text();
    access.left_alone = in.text();
  }
  return accesses;
}

ModedCompilation::ModedCompilation(CompileJob job, const std::function<const Toolkit&()>& toolkit)
    : job_(std::move(job)), ptxas_options_(ptxas_options_for(job_)) {
  if (is_ptx(job_.source)) {
    ptx_ = source_text(job_);
  } else {
    CompileJob front = job_;
    front.emit = Emit::ptx;
    // For a real architecture NVRTC would assemble the PTX too.
    if (job_.emit == Emit::cubin) front.arch = "compute" + job_.arch.substr(job_.arch.find('_'));
    borrows_lines_ = borrows_line_information(job_);
    if (borrows_lines_) front.options.emplace_back("-lineinfo");
    for (const ModeRule& rule : job_.modes) instantiate(front, rule.kernel);
    nvrtc_.emplace(front, toolkit());
    if (borrows_lines_) nvrtc_->disregard_line_information();
  }
  if (job_.emit != Emit::cubin) return;
  ptxas_path_ = program_of(toolkit(), "ptxas");
  ptxas_file_.emplace(std::vector{ptxas_path_});
}

const Request& ModedCompilation::request(DigestMemo& memo) {
  const std::string name(base_name(job_.source));
  request_ = nvrtc_ ? nvrtc_->request(memo)
                    : Request{{"ptxas", name, ""}, {}, {}, {Source::of(name, ptx_)}};
  request_.label.archs = job_.arch;
  std::vector<Argument>& arguments = request_.arguments;
  arguments.push_back({"setting", ptx::rewriter_version, {}});
  if (borrows_lines_) arguments.push_back({"setting", "drop line information", {}});
  for (const ModeRule& rule : job_.modes) arguments.push_back({"mode", ptx::describe(rule), {}});
  if (!ptxas_file_) return request_;
  for (const std::string& option : ptxas_options_)
    arguments.push_back({"option of ptxas", option, {}});
  request_.compiler_digest =
      Sha256().add(view(request_.compiler_digest)).add(view(ptxas_file_->digest(memo))).finish();
  return request_;
}

Product ModedCompilation::run() {
  const auto start = std::chrono::steady_clock::now();
  Product product = nvrtc_ ? nvrtc_->run() : Product{true, {{"ptx", "", ptx_}}, {}};
  if (!product.succeeded) return product;
  std::string ptx = std::move(product.outputs.front().bytes);
  product.outputs.erase(product.outputs.begin());
  if (!job_.modes.empty()) ptx = rewrite(ptx, product);
  if (ptxas_file_) {
    assemble(ptx, product);
  } else {
    product.outputs.push_back({"ptx", "", std::move(ptx)});
  }
  product.milliseconds = milliseconds_since(start);
  return product;
}

std::string ModedCompilation::rewrite(const std::string& ptx, Product& product) const try {
  ptx::LoweredNames lowered;
  for (const Output& output : product.outputs) {
    if (output.role == lowered_name_role) lowered[output.name] = output.bytes;
  }
  const ptx::Rewritten rewritten = ptx::rewrite(ptx::Unit(ptx), job_.modes, lowered);
  product.outputs.push_back({accesses_role, "", encode_accesses(rewritten.accesses)});
  return borrows_lines_ ? ptx::without_line_information(ptx::Unit(rewritten.text)) : rewritten.text;
} catch (const Error& error) {
  throw Error(job_.source + ": " + error.what(), error.kind());
}

void ModedCompilation::assemble(const std::string& ptx, Product& product) {
  const std::string input = scratch_.emplace().path() + "/gcache-input.ptx";
  File::open(input, O_WRONLY | O_CREAT).write(ptx);
  std::vector<std::string> words = ptxas_options_;
  words.insert(words.end(), {input, "-o", scratch_->path() + "/gcache-output.cubin"});
  assembled_ = ptxas_.emplace(PtxasCommand(ptxas_path_, std::move(words))).run();
  product.succeeded = assembled_.succeeded;
  const std::string shown = std::string(base_name(job_.source)) + (nvrtc_ ? ".ptx" : "");
  std::string log;
  for (Output& output : assembled_.outputs) {
    if (output.role == cubin_role) {
      product.outputs.push_back(output);
      continue;
    }
    for (std::size_t at = 0; (at = output.bytes.find(input, at)) != std::string::npos;
         at += shown.size())
      output.bytes.replace(at, input.size(), shown);
    log += output.bytes;
  }
  if (!log.empty()) product.outputs.push_back({log_role, "ptxas", log});
}

std::vector<Input> ModedCompilation::inputs(const Product& product, DigestMemo& memo) {
  std::vector<Input> inputs = nvrtc_ ? nvrtc_->inputs(product, memo) : std::vector<Input>();
  if (!ptxas_) return inputs;
  ptxas_file_->check_unchanged();
  for (Input& input : ptxas_->inputs(assembled_, memo)) {
    // The state of a file refers to its place in one list, so it cannot join another.
    if (input.kind == InputKind::file)
      throw Uncacheable(uncached::unsupported, "ptxas reads " + input.place.path);
    inputs.push_back(std::move(input));
  }
  normalize(inputs);
  return inputs;
}

}  // namespace gcache
