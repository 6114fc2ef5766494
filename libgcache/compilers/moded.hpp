#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/temporary_folder.hpp"
#include "compilers/nvrtc.hpp"
#include "compilers/ptxas.hpp"

namespace gcache {

// The role of the output that lists the accesses which the modes concern.
constexpr const char* accesses_role = "accesses";
std::vector<MemoryAccess> decode_accesses(std::string_view bytes);

// A compile that stops at PTX, where cache modes are set: NVRTC, unless the source is PTX, then the
// rewriter, then ptxas if a cubin is wanted. All of it is one entry.
class ModedCompilation : public Compilation {
 public:
  // Reads the source.
  ModedCompilation(CompileJob job, const std::function<const Toolkit&()>& toolkit);

  [[nodiscard]] const std::string& source_name() const override { return job_.source; }
  [[nodiscard]] const Roots& roots() const override { return nvrtc_ ? nvrtc_->roots() : no_roots_; }
  [[nodiscard]] bool tells_files_read() const override { return true; }
  const Request& request(DigestMemo& memo) override;
  // Throws for a rule that does not fit the code.
  Product run() override;
  std::vector<Input> inputs(const Product& product, DigestMemo& memo) override;

  // After a run that failed: what to try, or nothing.
  [[nodiscard]] std::string hint() const { return nvrtc_ ? nvrtc_->hint() : ""; }

 private:
  std::string rewrite(const std::string& ptx, Product& product) const;
  void assemble(const std::string& ptx, Product& product);

  CompileJob job_;
  std::optional<NvrtcCompilation> nvrtc_;
  // The rules need line information that the job does not ask for.
  bool borrows_lines_ = false;
  std::string ptx_;
  Roots no_roots_;
  Request request_;

  std::string ptxas_path_;
  std::vector<std::string> ptxas_options_;
  std::optional<CompilerFiles> ptxas_file_;
  std::optional<TemporaryFolder> scratch_;
  std::optional<PtxasCompilation> ptxas_;
  Product assembled_;
};

}  // namespace gcache
