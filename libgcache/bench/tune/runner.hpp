#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "bench/tune/kernel_data.hpp"

namespace gcache::bench {

// Launches variants of a user's kernel, which may fault, hang or give a wrong result.
class Runner {
 public:
  using OnHang = std::function<void(const std::string& message)>;

  class Loaded final : public Trial {
   public:
    Loaded(Runner& runner, const std::string& cubin, std::string name,
           std::optional<int> carveout = {});

    void prepare() override;
    void run() override;
    void finish() override {}

    [[nodiscard]] const std::string& name() const { return name_; }
    [[nodiscard]] const Module& module() const { return module_; }
    [[nodiscard]] unsigned registers() const;
    [[nodiscard]] double occupancy_limit() const;

   private:
    Runner& runner_;
    std::string name_;
    Module module_;
    CUfunction function_;
  };

  // Runs the original, whose output all others must give. Throws if it does not repeat that itself.
  Runner(Rig& rig, const LaunchSetup& setup, const ptx::Unit& unit, std::string symbol,
         const std::string& cubin, OnHang on_hang);

  // Of one launch of the original, roughly.
  [[nodiscard]] double seconds() const { return seconds_; }

  // Runs it once on fresh inputs. Says what is wrong with its output; empty if nothing is. A
  // variant has to come through here before it is timed.
  std::string check(Loaded& variant);
  Timings time(const std::vector<Trial*>& trials, unsigned samples);

 private:
  void run_once(Loaded& variant);
  void guarded(const std::string& name, double seconds,
               const std::function<void()>& launches) const;

  Rig& rig_;
  const LaunchSetup& setup_;
  std::string symbol_;
  OnHang on_hang_;
  Loaded original_;
  KernelData data_;
  double seconds_ = 0;
};

}  // namespace gcache::bench
