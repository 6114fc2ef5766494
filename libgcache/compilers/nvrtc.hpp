#pragma once

#include <string>
#include <vector>

#include "cache/compilation.hpp"
#include "compilers/compiler_files.hpp"
#include "compilers/nvrtc_job.hpp"
#include "compilers/nvrtc_protocol.hpp"
#include "compilers/toolkit.hpp"
#include "observe/observation.hpp"

namespace gcache {

// The roles of an NVRTC entry's outputs, beside those that name_of(Emit) gives.
constexpr const char* log_role = "log";
constexpr const char* lowered_name_role = "lowered name";

// Of a program's own call.
Label label_of(const NvrtcOrder& call);

// One compile by NVRTC, in a worker process.
class NvrtcCompilation : public Compilation {
 public:
  // Reads the source.
  NvrtcCompilation(const CompileJob& job, const Toolkit& toolkit);
  // A program's own call. The outputs are what each of nvrtc_getters gives, terminators and all.
  // Throws Uncacheable if it has to run in that program.
  explicit NvrtcCompilation(const NvrtcOrder& call);

  [[nodiscard]] const std::string& source_name() const override { return order_.name; }
  [[nodiscard]] const Roots& roots() const override { return roots_; }
  [[nodiscard]] bool tells_files_read() const override { return true; }
  const Request& request(DigestMemo& memo) override;
  Product run() override;
  std::vector<Input> inputs(const Product& product, DigestMemo& memo) override;

  [[nodiscard]] std::vector<Attachment> attachments() const override;

  // For a caller that takes it out of the PTX again: the entry then does not depend on it.
  void disregard_line_information() { keeps_line_information_ = false; }

  // After a run that failed: what to try, or nothing.
  [[nodiscard]] std::string hint() const;

 private:
  void add_option(const std::string& text, const Place& place = {});
  void add_include_folder(const std::string& flag, const std::string& folder);
  void add_raw_options(const std::vector<std::string>& options);
  [[nodiscard]] bool has_option(std::initializer_list<std::string_view> starts) const;
  void refuse_unmodelled_options() const;
  void note_relative_folders();
  void note_working_folder();
  [[nodiscard]] std::string as_given(const std::string& path) const;
  [[nodiscard]] bool reads_own_source(const Product& product) const;
  void drop_noise(const Product& product, bool dates_matter);

  NvrtcOrder order_;
  Request request_;
  Roots roots_;
  CompilerFiles libraries_{order_.libraries};
  int include_folders_ = 0;
  bool searches_relative_folders_ = false;
  bool keeps_line_information_ = true;

  NvrtcReply reply_;
  std::vector<Observation> observations_;
  Roots seen_roots_;  // roots_, and the working folder if this NVRTC spells it out
  std::string worker_number_;
  bool printed_ = false;
};

}  // namespace gcache
