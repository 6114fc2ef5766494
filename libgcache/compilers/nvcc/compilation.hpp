#pragma once

#include <functional>
#include <map>

#include "base/temporary_folder.hpp"
#include "compilers/compiler_files.hpp"
#include "compilers/nvcc/outputs.hpp"
#include "compilers/nvcc/run.hpp"

namespace gcache {

// One run of nvcc, with all the programs that it starts.
class NvccCompilation : public Compilation {
 public:
  // Runs a program with variables added to the environment, and its output and errors sent to two
  // files. Returns its status as waitpid gives it.
  using Runner =
      std::function<int(const std::vector<std::string>&, const std::map<std::string, std::string>&,
                        const File&, const File&)>;

  // Throws Uncacheable.
  NvccCompilation(NvccCommand command, const std::string& base_folder, Runner runner);

  [[nodiscard]] const std::string& source_name() const override { return source_name_; }
  [[nodiscard]] const Roots& roots() const override { return roots_; }
  const Request& request(DigestMemo& memo) override;
  [[nodiscard]] std::optional<std::string> fact(const std::string& name) const override;
  void prepare(const std::function<std::vector<Entry>()>& relatives) override;
  Product run() override;
  std::vector<Input> inputs(const Product& product, DigestMemo& memo) override;

  // How nvcc ended, if it ran. It has then written its files, and its streams have been passed on.
  [[nodiscard]] std::optional<int> status() const { return status_; }
  // For a hit. Throws Error.
  void restore(const std::vector<Output>& outputs) const { outputs_.restore(outputs); }

 private:
  void collect(Product& product);

  NvccCommand command_;
  Roots roots_;
  NvccOutputs outputs_;
  Request request_;
  std::string source_name_;
  CompilerFiles nvcc_{{command_.program}};
  Runner runner_;

  std::optional<TemporaryFolder> scratch_;
  std::optional<int> status_;
  NvccRun run_;
  std::optional<Uncacheable> obstacle_;
};

}  // namespace gcache
