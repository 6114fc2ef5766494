#pragma once

#include <list>
#include <optional>
#include <string>
#include <vector>

#include "bench/rig.hpp"
#include "bench/tune/setup.hpp"

namespace gcache::bench {

// A kernel's buffers and variables on the GPU, with copies of how they start and how they should
// end. Every variant works on the same buffers. Variables are each module's own.
class KernelData {
 public:
  static Program program();

  // `original` has the variables as the source sets them.
  KernelData(Rig& rig, const LaunchSetup& setup, const ptx::Unit& unit, const Module& original);

  [[nodiscard]] void** arguments() { return pointers_.data(); }

  // These are queued on the stream.
  void restore_all(const Module& module) const;
  void restore_outputs(const Module& module) const;

  // After the original's first launch. Throws if it wrote where it should not. Returns whether it
  // changed anything.
  bool keep_as_expected(const Module& module);

  struct Difference {
    std::string where;
    // In the terms of LaunchSetup::tolerance.
    double size = 0;
  };
  // After any later launch: the largest.
  [[nodiscard]] Difference difference(const Module& module) const;

 private:
  struct Region {
    Region(Rig& rig, std::string label, ElementType element, std::size_t size);

    std::string name;
    ElementType type;
    std::size_t bytes;
    Buffer start;
    // Of a variable; a buffer has `live`.
    std::string_view symbol;
    std::optional<Buffer> live;
    // Only if the kernel changes it.
    std::optional<Buffer> expected;
    bool is_read_only = false;
    bool is_checked = true;
  };

  void add_argument(unsigned number, const LaunchSetup& setup);
  void add_variable(std::string_view symbol, const Value* given, const Module& original);
  void fill(const Region& region, const Value& value) const;
  void copy(DevicePointer to, DevicePointer from, std::size_t bytes) const;
  [[nodiscard]] double compare(DevicePointer a, DevicePointer b, std::size_t bytes,
                               const ElementType& type) const;
  [[nodiscard]] static DevicePointer place_of(const Region& region, const Module& module);

  Rig& rig_;
  Module comparer_;
  Buffer largest_;
  std::list<Region> regions_;
  std::list<std::string> arguments_;
  std::vector<void*> pointers_;
};

}  // namespace gcache::bench
