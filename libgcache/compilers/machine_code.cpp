#include "compilers/machine_code.hpp"

#include "base/elf.hpp"

namespace gcache {

Digest digest_of_instructions(std::string_view cubin) {
  Sha256 hash;
  for (const Elf64_Shdr& section : sections_of(std::string(cubin))) {
    if ((section.sh_flags & SHF_EXECINSTR) != 0)
      hash.add(cubin.substr(section.sh_offset, section.sh_size));
  }
  return hash.finish();
}

}  // namespace gcache
