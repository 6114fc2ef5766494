#include "commands.hpp"
#include "file_options.hpp"
#include "json.hpp"
#include "terminal.hpp"

namespace gcache::cli {
namespace {

int run_extract(CommandLine& line) {
  std::string id;
  std::optional<std::string> file;
  std::string folder;
  line.required_option("ID", "", id, "An id from `gcache list`, or a start that only one has");
  line.option("FILE", "", file, "A .jkt file or URL, or - for a pipe (default: the store)");
  line.required_option("-o,--output", "DIR", folder, "The folder to write into");
  TrustOption trust(line);
  line.parse();

  const std::vector<std::string> paths = Cache(trust.settings()).extract(id, folder, file);
  if (line.json()) {
    print_json_files(paths);
  } else {
    for (const std::string& path : paths) print(path + "\n");
  }
  return 0;
}

}  // namespace

const Command extract_command{"extract", "Write out an entry's code, log and source",
                              "  gcache extract 3fa85f64 -o out\n"
                              "  gcache extract 3fa85f64 kernels.jkt -o out",
                              run_extract};

}  // namespace gcache::cli
