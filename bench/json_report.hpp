// The results as JSON. The version goes up when a field is removed or changes its meaning.
#pragma once

#include <cerrno>
#include <fstream>
#include <optional>
#include <span>
#include <string>
#include <system_error>
#include <type_traits>

#include <nlohmann/json.hpp>

#include "cliffs.hpp"
#include "result.hpp"
#include "settings.hpp"
#include "system.hpp"

namespace bench {

class json_report {
 public:
  using json = nlohmann::ordered_json;

  /// Tries the file at once, so that a bad path does not cost a run. What it holds stays until
  /// `save`.
  json_report(const system_info& system, const settings& run) : path_{run.json} {
    check(std::ofstream{path_, std::ios::app});
    document_ = {
        {"format", "rondo-bench"},
        {"version", 1},
        {"transport", run.transport},
        {"processor", system.processor},
        {"mpi", system.mpi},
        {"compiler", system.compiler},
        {"ranks", system.ranks},
        {"machines", system.machines},
        {"nodes", system.nodes},
        {"first_rank_cpus", system.first_rank_cpus},
        {"clock_ns", system.clock_nanoseconds},
        {"arguments", run.arguments},
        {"repeats", run.repeats},
        {"root", run.root},
        {"in_place", run.in_place},
        {"shared_buffer", run.shared},
        {"shared_memory", run.options.shared_memory},
        {"ranks_per_node", run.options.ranks_per_node},
        {"variables", json::object()},
        {"series", json::array()},
    };
    for (const std::string& name : run.variables)
      document_["variables"][name] = variable_value(name);
  }

  void add(const series& work, std::span<const row> rows) {
    json& entry = begin(work);
    for (const row& each : rows) {
      entry["rows"].push_back({{"bytes", each.bytes},
                               {"count", each.count},
                               {"rondo", describe(each, each.rondo)},
                               {"mpi", each.mpi ? describe(each, *each.mpi) : json{}},
                               {"ratio", or_null(each.ratio())}});
      add_extras(entry["rows"].back(), each);
    }
    entry["cliffs"] = json::array();
    for (const cliff& each : find_cliffs(rows)) {
      entry["cliffs"].push_back(
          {{"from_bytes", each.from_bytes}, {"to_bytes", each.to_bytes}, {"factor", each.factor}});
    }
    const auto summary = summarize(rows);
    entry["geometric_mean_ratio"] = summary ? json(summary->geometric_mean) : json{};
    entry["lowest_ratio"] = summary ? json(summary->lowest) : json{};
  }

  void add(const series& work, const type_info& other, std::span<const type_comparison> rows) {
    json& entry = begin(work);
    entry["other_type"] = other.name;
    for (const type_comparison& each : rows) {
      entry["against"].push_back({{"bytes", each.bytes},
                                  {"count", each.count},
                                  {"rondo", describe(each.first)},
                                  {"other", describe(each.other)},
                                  {"fraction", each.fraction()}});
    }
  }

  void add(const series& work, const footprint& result) {
    begin(work)["scratch"] = {
        {"bytes", result.bytes}, {"growth_bytes", result.growth}, {"wrong", or_null(result.wrong)}};
  }

  void add(const series& work, std::span<const agreement_cost> rows) {
    json& entry = begin(work);
    for (const agreement_cost& each : rows) {
      entry["agreement"].push_back({{"bytes", each.bytes},
                                    {"on_us", each.on.microseconds},
                                    {"off_us", each.off.microseconds},
                                    {"cost", each.cost().first},
                                    {"standard_error", each.cost().second},
                                    {"wrong", or_null(each.wrong())}});
    }
  }

  void add(const series& work, std::span<const overlap> rows) {
    const auto times = [](const overlap::beside& other) {
      return json{{"alone_us", other.alone.microseconds},
                  {"without_thread_us", other.without_thread.microseconds},
                  {"with_thread_us", other.with_thread.microseconds}};
    };
    json& entry = begin(work);
    for (const overlap& each : rows) {
      entry["overlap"].push_back({{"bytes", each.bytes},
                                  {"call_us", each.call.microseconds},
                                  {"sleep", times(each.sleep)},
                                  {"computation", times(each.computation)},
                                  {"wrong", each.wrong}});
    }
  }

  static json describe(const timing& side) {
    return {{"time_us", side.median()},        {"spread", side.spread()},
            {"repeats_us", side.microseconds}, {"iterations", side.iterations},
            {"warm_ups", side.warm_ups},       {"wrong", or_null(side.wrong)}};
  }

  /// For a report that has other parts.
  json& operator[](const char* key) { return document_[key]; }

  void save() const {
    std::ofstream file{path_};
    // A path among the arguments need not be UTF-8.
    file << document_.dump(1, ' ', false, json::error_handler_t::replace) << '\n';
    file.close();
    check(file);
  }

 private:
  template <class T>
    requires std::is_arithmetic_v<T>
  static json or_null(std::optional<T> value) {
    return value ? json(*value) : json{};
  }

  static json describe(const row& result, const timing& side) {
    json entry = describe(side);
    entry["algbw_gb_s"] = result.algorithm_bandwidth(side);
    entry["busbw_gb_s"] = result.bus_bandwidth(side);
    return entry;
  }

  static void add_extras(json& entry, const row& result) {
    if (!result.mpi_way.empty()) entry["mpi_way"] = result.mpi_way;
    for (const auto& [way, figures] : result.slower_mpi_ways) {
      entry["slower_mpi_ways"][std::string{way}] = describe(figures);
    }
    if (result.copy) entry["memcpy"] = describe(*result.copy);
    if (result.round_trip) entry["round_trip"] = describe(*result.round_trip);
  }

  json& begin(const series& work) {
    return document_["series"].emplace_back(json{{"collective", work.what->name},
                                                 {"algorithm", work.algorithm->name},
                                                 {"type", work.type_name()},
                                                 {"op", work.reduction_name()},
                                                 {"form", work.how->name},
                                                 {"stride", work.stride}});
  }

  void check(const std::ofstream& file) const {
    if (!file) throw std::system_error(errno, std::generic_category(), "cannot write " + path_);
  }

  std::string path_;
  json document_;
};

}  // namespace bench
