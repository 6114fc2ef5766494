#include <unistd.h>

#include <nlohmann/json.hpp>

#include "base/file.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "gbench/formats.hpp"
#include "gcache/error.hpp"

namespace gcache::cli {
namespace {

using namespace bench;

constexpr std::size_t max_report_bytes = 8 << 20;
constexpr int max_depth = 16;
// Tables are padded to their widest text, so these two bound the output.
constexpr std::size_t max_items = 1000;
constexpr std::size_t max_text_bytes = 4000;
constexpr double max_number = 1e18;
constexpr double min_positive = 1e-9;

// A place in a report that is being read. A complaint names the place.
class Field {
 public:
  Field(const nlohmann::json& value, std::string path) : value_(value), path_(std::move(path)) {}

  // One that is left out counts as null.
  Field operator[](const char* name) const {
    static const nlohmann::json null;
    require(value_.is_object(), "an object");
    const auto found = value_.find(name);
    return {found == value_.end() ? null : *found, path_ + "." + name};
  }

  [[nodiscard]] bool is_null() const { return value_.is_null(); }

  [[nodiscard]] std::string text() const {
    require(value_.is_string() && value_.get_ref<const std::string&>().size() <= max_text_bytes,
            "a text of at most " + std::to_string(max_text_bytes) + " bytes");
    return printable(value_.get_ref<const std::string&>());
  }
  [[nodiscard]] std::string text_or_empty() const { return is_null() ? "" : text(); }

  [[nodiscard]] double number(double least = 0) const {
    require(
        value_.is_number() && value_.get<double>() >= least && value_.get<double>() <= max_number,
        least > 0 ? "a number above 0, up to 1e18" : "a number from 0 to 1e18");
    return value_.get<double>();
  }
  [[nodiscard]] std::optional<double> number_or_none() const {
    return is_null() ? std::nullopt : std::optional(number());
  }
  [[nodiscard]] std::uint64_t count() const { return static_cast<std::uint64_t>(number(1)); }

  [[nodiscard]] bool truth() const {
    require(value_.is_boolean(), "true or false");
    return value_.get<bool>();
  }

  [[nodiscard]] Measurement measurement() const {
    return {(*this)["median"].number(min_positive), (*this)["noise"].number()};
  }

  template <class Read>
  auto list(Read read) const {
    require(value_.is_array() && value_.size() <= max_items,
            "a list of at most " + std::to_string(max_items) + " items");
    std::vector<decltype(read(*this))> items;
    for (const nlohmann::json& item : value_) {
      items.push_back(read(Field(item, path_ + "[" + std::to_string(items.size()) + "]")));
    }
    return items;
  }

  void require(bool holds, const std::string& what) const {
    if (holds) return;
    if (path_.empty()) throw Error("it is not " + what);
    throw Error(is_null() ? "it has no " + path_ : path_ + " is not " + what);
  }

 private:
  const nlohmann::json& value_;
  std::string path_;
};

Cell read_cell(const Field& in) {
  Cell cell{in["mode"].text(), {}, in["note"].text_or_empty(), {}};
  if (!in["median"].is_null()) cell.value = in.measurement();
  if (const Field counters = in["counters"]; !counters.is_null()) {
    cell.counters = {
        counters["l1_hit_rate"].number_or_none(), counters["texture_hit_rate"].number_or_none(),
        counters["l2_hit_rate"].number_or_none(), counters["dram_bytes"].number(),
        counters["requested_bytes"].number(),     counters["occupancy"].number()};
  }
  return cell;
}

Row read_row(const Field& in) {
  Row row;
  row.pattern = in["pattern"].text();
  row.set = in["set"].text();
  row.bytes = in["bytes"].count();
  row.unit = in["unit"].text();
  row.throttled = in["throttled"].text_or_empty();
  row.cells = in["cells"].list(read_cell);
  in["cells"].require(!row.cells.empty() && row.cells.front().value,
                      "a list that starts with a measured baseline");
  return row;
}

Report report_from(const Field& in) {
  Report report;
  report.command = in["gbench"].text();
  report.version = in["version"].text();
  const Field device = in["device"];
  report.device.name = device["name"].text();
  report.device.arch = device["arch"].text();
  report.device.sms = device["sms"].count();
  report.device.l2_bytes = device["l2_bytes"].count();
  report.device.memory_bytes = device["memory_bytes"].count();
  report.device.driver_cuda = device["driver_cuda"].text();
  report.seconds = in["seconds"].number();
  report.rows = in["rows"].list(read_row);
  report.figures = in["figures"].list([](const Field& item) {
    return Figure{item["name"].text(), item["label"].text(), item["unit"].text(),
                  item.measurement()};
  });
  report.findings = in["findings"].list([](const Field& item) {
    return Finding{item["name"].text(), item["question"].text(), item["answer"].truth(),
                   item["evidence"].text()};
  });
  report.curves = in["curves"].list([](const Field& item) {
    return Curve{item["path"].text(), item["points"].list([](const Field& point) {
                   return CurvePoint{point["bytes"].count(), point["cycles"].number(min_positive)};
                 })};
  });
  report.summary = in["summary"].list([](const Field& item) { return item.text(); });
  return report;
}

nlohmann::json parse(const std::string& text) try {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
    throw Error("it is UTF-16; save it as UTF-8");
  return nlohmann::json::parse(text, [](int depth, auto /*event*/, auto& /*value*/) {
    if (depth > max_depth) throw Error("it is nested over " + std::to_string(max_depth) + " deep");
    return true;
  });
} catch (const nlohmann::json::parse_error& error) {
  throw Error(error.byte > text.size()
                  ? std::string(text.empty() ? "it is empty" : "it ends too early")
                  : "it is not JSON at byte " + std::to_string(error.byte));
} catch (const nlohmann::json::out_of_range&) {
  throw Error("it has a number that is too large");
}

}  // namespace

Report read_report(const std::string& file) {
  const File in =
      file == "-" ? File::duplicate(STDIN_FILENO, "standard input") : File::open(file, O_RDONLY);
  std::string text;
  in.drain([&](std::string_view bytes) {
    text += bytes;
    if (text.size() <= max_report_bytes) return;
    throw Error(in.name() + " is over " + format_size(max_report_bytes) +
                ", which no gbench report is");
  });
  try {
    return report_from({parse(text), ""});
  } catch (const Error& error) {
    throw Error(in.name() + " is no report of `gcache gbench --json`: " + error.what());
  }
}

}  // namespace gcache::cli
