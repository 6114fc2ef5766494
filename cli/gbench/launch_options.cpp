#include "gbench/launch_options.hpp"

#include <array>

#include "base/errors.hpp"
#include "base/json_reader.hpp"
#include "mode_options.hpp"

namespace gcache::cli {
namespace {

constexpr long double max_timeout_seconds = 86400;

// Converts a JSON value to the text that its option would have, so that one parser serves both. The
// items of a list are joined with commas.
std::string word_in(const Field& in) {
  if (in.is_list()) return join(in.list(word_in), ",");
  return in.is_text() ? in.text() : nlohmann::json(in.number()).dump();
}

long double quantity(const std::string& option, std::string_view text, long double least,
                     long double most, const char* range) try {
  const long double value = bench::parse_quantity(text);
  if (value < least || value > most) throw_usage("'" + printable(text) + "' is not " + range);
  return value;
} catch (const Error& error) {
  throw_usage(option + ": " + error.what());
}

unsigned whole_quantity(const std::string& option, std::string_view text, unsigned least) {
  const long double value = quantity(option, text, least, INT_MAX,
                                     least == 0 ? "from 0 to 2^31 - 1" : "from 1 to 2^31 - 1");
  if (static_cast<unsigned>(value) != value)
    throw_usage(option + ": '" + printable(text) + "' is not a whole number");
  return static_cast<unsigned>(value);
}

Extent extent_of(const std::string& option, const std::string& text) {
  const std::vector<std::string_view> parts = split(text, contains(text, ",") ? ',' : 'x');
  std::array<unsigned, 3> sizes{1, 1, 1};
  if (parts.size() > sizes.size())
    throw_usage(option + ": '" + printable(text) + "' has more than three sizes");
  for (std::size_t i = 0; i < parts.size(); ++i) sizes.at(i) = whole_quantity(option, parts[i], 1);
  return {sizes[0], sizes[1], sizes[2]};
}

}  // namespace

LaunchOptions::LaunchOptions(CommandLine& line) {
  line.repeated("--kernel", "NAME", kernels_,
                "As in the source; needed if FILE has several. For a program, repeatable");
  line.option("--grid", "X[,Y[,Z]]", words_.grid, "Blocks");
  line.option("--block", "X[,Y[,Z]]", words_.block, "Threads in a block");
  line.repeated("--arg", "VALUE", words_.arguments, "One for each argument, in order");
  line.option("--shared", "BYTES", words_.shared, "Dynamic shared memory");
  line.repeated("--variable", "NAME=VALUE", words_.variables,
                "Fill a __device__ or __constant__ variable");
  line.repeated("--read-only", "N", words_.read_only,
                "Allow nc: nothing writes the data of this argument (from 0)");
  line.option("--tolerance", "SHARE", words_.tolerance,
              "How far outputs may differ, such as 1e-5 (default: 0, except in a capture with "
              "float atomics)");
  line.repeated("--unchecked", "N", words_.unchecked, "Do not compare this argument's output");
  line.option("--timeout", "SECONDS", words_.timeout,
              "Give up on a launch after this (default: 10)");
  line.flag("--warm", words_.warm, "Time launches that follow another, not ones on empty caches");
  line.option("--launch", "FILE", file_, "Take these from a JSON file");
}

LaunchOptions::RawOptions LaunchOptions::read(const std::string& file) {
  RawOptions words;
  read_json(file, "description of a launch", [&](const Field& in) {
    in.allow_only({"kernel", "grid", "block", "args", "shared", "variables", "read_only",
                   "tolerance", "unchecked", "timeout", "warm"});
    const auto word = [&](const char* name) {
      return in[name].is_null() ? std::nullopt : std::optional(word_in(in[name]));
    };
    const auto numbers = [&](const char* name) {
      const auto number = [](const Field& item) { return std::to_string(item.whole_number()); };
      return in[name].is_null() ? std::vector<std::string>() : in[name].list(number);
    };
    words = {word("kernel"),
             word("grid"),
             word("block"),
             word("shared"),
             word("tolerance"),
             word("timeout"),
             {},
             {},
             numbers("read_only"),
             numbers("unchecked"),
             !in["warm"].is_null() && in["warm"].boolean()};
    if (!in["args"].is_null())
      words.arguments = in["args"].list([](const Field& item) { return item.text(); });
    if (in["variables"].is_null()) return;
    for (const std::string& name : in["variables"].names())
      words.variables.push_back(name + "=" + in["variables"][name.c_str()].text());
  });
  return words;
}

void LaunchOptions::apply(const RawOptions& words, const std::string& directory,
                          bench::LaunchSetup& setup) {
  if (words.kernel) setup.kernel = *words.kernel;
  if (words.grid) setup.shape.grid = extent_of("--grid", *words.grid);
  if (words.block) setup.shape.block = extent_of("--block", *words.block);
  if (words.shared) setup.shape.shared_bytes = whole_quantity("--shared", *words.shared, 0);
  if (words.tolerance)
    setup.tolerance =
        static_cast<double>(quantity("--tolerance", *words.tolerance, 0, 1, "from 0 to 1"));
  if (words.timeout)
    setup.timeout_seconds = static_cast<double>(
        quantity("--timeout", *words.timeout, 0.1L, max_timeout_seconds, "from 0.1 to 86400"));
  if (!words.read_only.empty()) setup.read_only = argument_numbers(words.read_only, "--read-only");
  if (!words.unchecked.empty()) setup.unchecked = argument_numbers(words.unchecked, "--unchecked");
  if (!words.arguments.empty()) setup.arguments.clear();
  for (const std::string& text : words.arguments)
    setup.arguments.push_back(bench::parse_fields(text, directory));
  for (const std::string& text : words.variables) {
    const std::size_t sign = text.find('=');
    if (sign == std::string::npos)
      throw_usage("--variable: write '" + printable(text) + "' like weights=f32:9:random");
    setup.variables[text.substr(0, sign)] = bench::Value::parse(text.substr(sign + 1), directory);
  }
  setup.warm = setup.warm || words.warm;
}

bench::LaunchSetup LaunchOptions::setup(bool needs_shape) const {
  bench::LaunchSetup setup;
  const RawOptions filed = file_ ? read(*file_) : RawOptions();
  try {
    apply(filed, std::string(directory_of(file_.value_or(""))), setup);
  } catch (const Error& error) {
    throw Error(file_.value_or("") + ": " + error.what(), error.kind());
  }
  apply(words_, "", setup);
  if (!kernels_.empty()) setup.kernel = kernels_.back();
  if (needs_shape && (!(filed.grid || words_.grid) || !(filed.block || words_.block))) {
    throw_usage(
        "tune needs --grid and --block, or --launch with a file that has them; --list shows the "
        "kernel's arguments, and a whole program goes after --");
  }
  return setup;
}

}  // namespace gcache::cli
