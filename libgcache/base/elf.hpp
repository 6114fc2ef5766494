#pragma once

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <string_view>
#include <vector>

namespace gcache {

// None if it is no ELF file.
inline std::vector<Elf64_Shdr> sections_of(std::string_view object) {
  Elf64_Ehdr head{};
  if (!object.starts_with(ELFMAG) || object.size() < sizeof head) return {};
  std::memcpy(&head, object.data(), sizeof head);
  // With very many sections it gives no count. Their table is last then.
  std::string_view table = object.substr(std::min(head.e_shoff, object.size()));
  if (head.e_shnum > 0) table = table.substr(0, head.e_shnum * sizeof(Elf64_Shdr));
  std::vector<Elf64_Shdr> sections(table.size() / sizeof(Elf64_Shdr));
  table.copy(reinterpret_cast<char*>(sections.data()), sections.size() * sizeof(Elf64_Shdr));
  return sections;
}

}  // namespace gcache
