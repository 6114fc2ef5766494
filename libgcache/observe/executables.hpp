// Tells whether the hooks can get into a program. The hooks use this too, so it makes raw system
// calls and does not allocate.
#pragma once

#include <elf.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstring>

namespace gcache {

// Returns whether `path` is a 64-bit ELF file that names a loader. It is false for a script, for a
// statically linked program, and for a file that cannot be read.
inline bool is_dynamic_executable(const char* path) {
  const auto file =
      static_cast<int>(syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (file < 0) return false;
  Elf64_Ehdr head{};
  const bool is_elf = pread(file, &head, sizeof head, 0) == sizeof head &&
                      std::memcmp(head.e_ident, ELFMAG, SELFMAG) == 0 &&
                      head.e_ident[EI_CLASS] == ELFCLASS64;
  Elf64_Phdr segment{};
  for (std::size_t i = 0; is_elf && i < head.e_phnum && segment.p_type != PT_INTERP; ++i) {
    const auto offset = static_cast<off_t>(head.e_phoff + i * head.e_phentsize);
    if (pread(file, &segment, sizeof segment, offset) != sizeof segment) break;
  }
  close(file);
  return segment.p_type == PT_INTERP;
}

}  // namespace gcache
