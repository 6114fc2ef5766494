// Formats the --json reports of all commands but gbench. Scripts rely on these fields: add to them,
// but never rename or remove one.
//
// The functions that return a string give a whole document. print_json instead prints its array
// piece by piece through print(), as the array may be long.
#pragma once

#include <string>
#include <vector>

#include "gcache/gcache.hpp"

namespace gcache {
struct RunResult;
}

namespace gcache::cli {

// The outcome of `gcache load` for one file. `skipped` means that --if-exists passed over it, and
// `error` is empty unless loading failed.
struct FileLoad {
  std::string file;
  Loaded loaded;
  bool skipped = false;
  std::string error;
};

// One compile of `gcache compile`, with its output file and its outcome. `error` is empty unless it
// failed.
struct FileCompile {
  CompileJob job;
  std::string output;
  CompileResult result;
  std::string error;
};

std::string to_json(const Status& status);
std::string enabled_json(bool enabled);
std::string to_json(const Tally& flushed);
void print_json(const std::vector<FileLoad>& loads);
std::string to_json(const std::string& file, const Written& written);
std::string to_json(const std::string& file, const Retargeted& retargeted);
void print_json(const std::vector<EntryInfo>& entries);
std::string to_json(const Verified& verified);
std::string files_json(const std::vector<std::string>& paths);
std::string to_json(const Pruned& pruned);
std::string to_json(const std::map<std::string, std::string>& variables);

// Returns the totals that `gcache run` prints at its end, as one line without a newline. `added` is
// the number of entries added to the --cache file.
std::string closing_json(const RunResult& result);

void print_json(const std::vector<Decision>& decisions);
std::string to_json(const WhySummary& summary);
void print_json(const std::vector<FileCompile>& compiles);

}  // namespace gcache::cli
