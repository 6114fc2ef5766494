#include "capture/recording.hpp"

#include "base/atomic_file.hpp"
#include "base/text.hpp"

namespace gcache::capture {
namespace {

// A record of a trace starts with one of these, or with first_kernel plus Launch::kernel.
enum Record : std::uint8_t { end_of_trace, new_symbol, first_kernel };

std::uint32_t small_number(Decoder& in) {
  return static_cast<std::uint32_t>(in.number(UINT32_MAX, "a number"));
}

Trace decode_trace(std::string_view bytes) {
  Trace trace;
  try {
    for (Decoder in(bytes); !in.rest().empty();) {
      const std::uint64_t record = in.number(first_kernel + trace.symbols.size() - 1, "a record");
      if (record == end_of_trace) trace.is_complete = true;
      if (record == new_symbol) trace.symbols.emplace_back(in.text());
      if (record < first_kernel) continue;
      Launch launch{static_cast<std::uint32_t>(record - first_kernel),
                    small_number(in),
                    small_number(in),
                    in.number() != 0,
                    in.number(),
                    in.number()};
      for (std::uint32_t& size : launch.dimensions) size = small_number(in);
      trace.launches.push_back(launch);
    }
  } catch (const Corruption&) {
    trace.is_complete = false;  // the process was killed as it wrote
  }
  return trace;
}

std::vector<std::string> contents_of(const std::string& directory, std::string_view prefix) {
  std::vector<std::string> contents;
  for_each_name(directory, [&](std::string_view name) {
    if (name.starts_with(prefix))
      contents.push_back(File::open(path_in(directory, name), O_RDONLY).contents());
  });
  return contents;
}

}  // namespace

void write_request(const std::string& directory, const RecordingRequest& request) {
  Encoder out;
  out.text(request.cupti).number(request.capture_limit);
  for (const Wanted& wanted : request.wanted) {
    out.text(wanted.symbol).number(wanted.skipped).texts(wanted.variables).text(wanted.path);
    for (const std::uint32_t size : wanted.dimensions) out.number(size);
  }
  replace_file(path_in(directory, "request"), out.take());
}

RecordingRequest read_request(const std::string& directory) {
  const std::string bytes = File::open(path_in(directory, "request"), O_RDONLY).contents();
  Decoder in(bytes);
  RecordingRequest request{std::string(in.text()), in.number(), {}};
  while (!in.rest().empty()) {
    request.wanted.push_back(
        {std::string(in.text()), {}, in.number(), in.texts(), std::string(in.text())});
    for (std::uint32_t& size : request.wanted.back().dimensions) size = small_number(in);
  }
  return request;
}

void TraceEncoder::add(std::string_view symbol, const Launch& launch) {
  auto known = numbers_.find(symbol);
  if (known == numbers_.end()) {
    known = numbers_.emplace(symbol, numbers_.size()).first;
    out_.number(new_symbol).text(symbol);
  }
  out_.number(first_kernel + known->second).number(launch.call).number(launch.device);
  out_.number(launch.is_in_graph ? 1 : 0).number(launch.start).number(launch.duration);
  for (const std::uint32_t size : launch.dimensions) out_.number(size);
}

void TraceEncoder::complete() { out_.number(end_of_trace); }

std::string trace_path(const std::string& directory) {
  return path_in(directory, "trace-" + random_name());
}

std::string problem_path(const std::string& directory) {
  return path_in(directory, "problem-" + random_name());
}

std::vector<Trace> read_traces(const std::string& directory) {
  std::vector<Trace> traces;
  for (const std::string& bytes : contents_of(directory, "trace-"))
    traces.push_back(decode_trace(bytes));
  return traces;
}

std::string read_problem(const std::string& directory) {
  const std::vector<std::string> problems = contents_of(directory, "problem-");
  return problems.empty() ? "" : problems.front();
}

}  // namespace gcache::capture
