#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "cache/digest_memo.hpp"
#include "cache/entry.hpp"
#include "cache/roots.hpp"

namespace gcache {

// Why a result is not stored. Each has a counter.
namespace uncached {
constexpr const char* failed = "the compile failed";
constexpr const char* clock = "it depends on the clock";
constexpr const char* input_changed = "an input changed during the compile";
constexpr const char* unobserved = "it could not be observed in full";
constexpr const char* side_effect = "it has side effects";
constexpr const char* too_large = "it is too large";
constexpr const char* unsupported = "it is not a kind of compile that is cached";
}  // namespace uncached

class Uncacheable : public Error {
 public:
  Uncacheable(const char* reason, const std::string& detail)
      : Error(detail.empty() ? reason : reason + (": " + detail)), reason_(reason) {}
  [[nodiscard]] const char* reason() const { return reason_; }

 private:
  const char* reason_;
};

// Steps inside a compile that are cached on their own.
struct StageCounts {
  std::uint64_t reused = 0;
  std::uint64_t run = 0;
};

// What a compile gave, whether now or earlier.
struct Product {
  bool succeeded = false;
  std::vector<Output> outputs;
  std::vector<std::string> files_read;  // as paths on this machine
  std::uint64_t milliseconds = 0;
  StageCounts stages = {};
};

inline std::uint64_t milliseconds_since(std::chrono::steady_clock::time_point start) {
  const auto elapsed = std::chrono::steady_clock::now() - start;
  return static_cast<std::uint64_t>(std::chrono::ceil<std::chrono::milliseconds>(elapsed).count());
}

// One compile that somebody wants: all that a compiler's adapter has to provide.
class Compilation {
 public:
  Compilation() = default;
  Compilation(const Compilation&) = delete;
  Compilation& operator=(const Compilation&) = delete;
  virtual ~Compilation() = default;

  // The source as the user named it.
  [[nodiscard]] virtual const std::string& source_name() const = 0;
  [[nodiscard]] virtual const Roots& roots() const = 0;
  virtual const Request& request(DigestMemo& memo) = 0;
  // Whether Product::files_read is filled in.
  [[nodiscard]] virtual bool tells_files_read() const { return false; }
  // The state of an input of the kind `fact`. Nothing if it cannot be told.
  [[nodiscard]] virtual std::optional<std::string> fact(const std::string& /*name*/) const {
    return std::nullopt;
  }
  // Before a run. `relatives` reads the latest entries of the same name, of which parts may serve.
  virtual void prepare(const std::function<std::vector<Entry>()>& /*relatives*/) {}
  // Runs the compiler and watches it.
  virtual Product run() = 0;
  // After a run that succeeded: all that it depended on beside the request. Throws Uncacheable.
  virtual std::vector<Input> inputs(const Product& product, DigestMemo& memo) = 0;
  [[nodiscard]] virtual std::vector<Attachment> attachments() const { return {}; }
};

// Of a run. Throws Uncacheable, and Damage past a limit of the format.
inline Entry entry_of(Compilation& compilation, const Request& request, const Product& product,
                      DigestMemo& memo) {
  if (!product.succeeded) throw Uncacheable(uncached::failed, "");
  Entry entry{request, encode_inputs(compilation.inputs(product, memo)), product.milliseconds,
              product.outputs, compilation.attachments()};
  check_inputs(entry.inputs);
  return entry;
}

}  // namespace gcache
