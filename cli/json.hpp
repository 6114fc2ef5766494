// Every --json report. Scripts rely on these fields: add to them, never rename or remove one.
#pragma once

#include <string>
#include <vector>

#include "gcache/gcache.hpp"
#include "preload/journal.hpp"

namespace gcache::cli {

struct FileLoad {
  std::string file;
  Loaded loaded;
  bool skipped = false;
  std::string error;
};

struct FileCompile {
  CompileJob job;
  std::string output;
  CompileResult result;
  std::string error;
};

void print_json(const Status& status);
void print_json_enabled(bool enabled);
void print_json(const Tally& flushed);
void print_json(const std::vector<FileLoad>& loads);
void print_json(const std::string& file, const Written& written);
void print_json(const std::string& file, const Retargeted& retargeted);
void print_json(const std::vector<EntryInfo>& entries);
void print_json(const Verified& verified);
void print_json_files(const std::vector<std::string>& paths);
void print_json(const Pruned& pruned);
void print_json(const std::map<std::string, std::string>& variables);
// One line.
std::string closing_json(const RunTotals& totals, std::uint64_t added);
void print_json(const std::vector<Decision>& decisions);
void print_json(const std::vector<FileCompile>& compiles);

}  // namespace gcache::cli
