#include "frameworks/work_directory.hpp"

#include "base/process_table.hpp"
#include "base/text.hpp"

namespace gcache::frameworks {

WorkDirectory::~WorkDirectory() {
  try {
    if (is_in_some_environment(std::string(base_name(path())))) directory_.abandon();
  } catch (const std::exception&) {
    directory_.abandon();
  }
}

}  // namespace gcache::frameworks
