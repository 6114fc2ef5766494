#include "bench/program/profile.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace gcache::bench {
namespace {

// The durations of one kernel's launches with one grid and block in one process, in order.
struct Durations {
  capture::Dimensions dimensions{};
  std::vector<std::uint64_t> durations;

  [[nodiscard]] std::uint64_t total() const {
    return std::accumulate(durations.begin(), durations.end(), std::uint64_t{0});
  }
};

TypicalLaunch typical_in(const Durations& series) {
  std::vector<std::uint64_t> sorted = series.durations;
  std::ranges::sort(sorted);
  auto median = sorted.begin();
  for (std::uint64_t below = *median, total = series.total(); 2 * below < total;)
    below += *++median;
  const auto found =
      std::find_if(series.durations.begin() + 1, series.durations.end(), [&](std::uint64_t time) {
        return std::max(time, *median) - std::min(time, *median) <= *median / 10;
      });
  const auto chosen = found != series.durations.end() ? found : series.durations.begin();
  return {series.dimensions, static_cast<std::uint64_t>(chosen - series.durations.begin()),
          *chosen};
}

double in_seconds(std::uint64_t nanoseconds) { return 1e-9 * static_cast<double>(nanoseconds); }

// This reorders the launches.
double busy_seconds(std::vector<capture::Launch>& launches) {
  std::ranges::sort(launches, {}, &capture::Launch::start);
  std::map<std::uint32_t, std::uint64_t> ends;
  std::uint64_t busy = 0;
  for (const capture::Launch& launch : launches) {
    std::uint64_t& end = ends[launch.device];
    const std::uint64_t from = std::max(end, launch.start);
    end = std::max(end, launch.start + launch.duration);
    busy += end - from;
  }
  return in_seconds(busy);
}

}  // namespace

double Profile::seconds_of(const std::string& symbol) const {
  const auto found = std::ranges::find(kernels, symbol, &KernelProfile::symbol);
  return found != kernels.end() ? found->seconds : 0;
}

Profile profile_of(std::vector<capture::Trace> traces) {
  Profile profile;
  std::map<std::string, KernelProfile> kernels;
  std::map<std::string, Durations> longest;
  double sum = 0;
  for (capture::Trace& trace : traces) {
    profile.is_complete = profile.is_complete && trace.is_complete;
    profile.seconds += busy_seconds(trace.launches);
    std::ranges::stable_sort(trace.launches, {}, &capture::Launch::call);
    std::vector<KernelProfile*> own;
    own.reserve(trace.symbols.size());
    for (const std::string& symbol : trace.symbols) own.push_back(&kernels[symbol]);
    std::map<std::pair<std::uint32_t, capture::Dimensions>, Durations> all;
    for (const capture::Launch& launch : trace.launches) {
      ++own[launch.kernel]->launches;
      own[launch.kernel]->seconds += in_seconds(launch.duration);
      sum += in_seconds(launch.duration);
      if (!launch.is_in_graph)
        all[{launch.kernel, launch.dimensions}].durations.push_back(launch.duration);
    }
    for (auto& [key, series] : all) {
      series.dimensions = key.second;
      Durations& best = longest[trace.symbols[key.first]];
      if (series.total() >= best.total()) best = std::move(series);
    }
  }
  for (auto& [symbol, kernel] : kernels) {
    kernel.symbol = symbol;
    kernel.share = sum > 0 ? kernel.seconds / sum : 0;
    if (longest.contains(symbol)) kernel.typical = typical_in(longest.at(symbol));
    profile.kernels.push_back(std::move(kernel));
  }
  std::ranges::stable_sort(profile.kernels, std::greater(), &KernelProfile::seconds);
  return profile;
}

}  // namespace gcache::bench
