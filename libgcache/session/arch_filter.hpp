#pragma once

#include "base/text.hpp"
#include "cache/request.hpp"

namespace gcache {

// Returns whether `arch`, one of the architectures of `label`, is among those that a user named. A
// stage for compute_90 is a step of the compile for sm_90, so it goes by both names.
inline bool is_named_arch(const Label& label, const std::string& arch,
                          const std::vector<std::string>& named) {
  const bool is_virtual_stage = label.is_stage() && arch.starts_with("compute_");
  return is_any_of(arch, named) ||
         (is_virtual_stage && is_any_of("sm" + arch.substr(arch.find('_')), named));
}

}  // namespace gcache
