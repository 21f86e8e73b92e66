// The results on GPUs, as text and as JSON.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <iostream>
#include <optional>
#include <ostream>
#include <string>

#include "../json_report.hpp"
#include "../table.hpp"
#include "gpu_flags.hpp"
#include "packing.hpp"

namespace bench {

/// Only rank 0's prints or writes.
class gpu_report {
 public:
  /// Collective.
  gpu_report(const rondo::mpi::communicator& comm, const system_info& system,
             const gpu_census& gpus, const settings& run)
      : out_{comm.rank() == 0 ? std::cout.rdbuf() : nullptr},
        ranks_{system.ranks},
        shared_{gpus.shared},
        checked_{run.check} {
    examples::together(comm, [&] {
      if (comm.rank() != 0 || run.json.empty()) return;
      json_.emplace(system, run)["gpus"] = {
          {"count", gpus.count}, {"shared", gpus.shared}, {"name", gpus.name}, {"nccl", gpus.nccl}};
    });
    print_preamble(out_, system, run);
    out_ << "# " << ranks_ << " rank(s) on " << gpus.count << " GPU(s), rank 0 on " << gpus.name
         << ", NCCL " << gpus.nccl << '\n';
    if (shared_) out_ << "# Ranks share a GPU: results are checked, but the times mean nothing.\n";
    if (ranks_ == 1) out_ << "# On one rank a collective is a copy, so its times prove little.\n";
    out_ << "# Times are the slowest rank's, in us a call, and the median of " << run.repeats
         << " repeat(s).\n# The spread is the range of raw's repeats, and busbw its bus bandwidth "
            "in GB/s.\n"
            "# raw: NCCL on a blocking communicator. wrapped: rondo on that one.\n"
            "# raw nb: NCCL on a non-blocking one, as rondo makes by default. own: rondo on that.\n"
            "# Targets: within 2% of raw from 1 MiB, and 2 us below; pack at 80% of a copy.\n";
  }

  void begin(const gpu_series& work) {
    const bool reduces = work.what->reduces;
    out_ << "#\n# " << work.what->name << ", " << work.type->name << (reduces ? ", sum" : "")
         << (reduces && work.type->size == 2 ? ": rondo rounds once, and NCCL at every step" : "")
         << '\n';
    print_cells(out_, '#',
                {"size (B)", "raw", "spread %", "busbw", "wrapped", "target", "raw nb", "own",
                 "target", "#wrong"},
                widths);
    if (!json_) return;
    (*json_)["series"].push_back({{"collective", work.what->name},
                                  {"type", work.type->name},
                                  {"op", reduces ? "sum" : "none"}});
  }

  void add(const gpu_series& work, const native_row& result) {
    const double bus = static_cast<double>(result.bytes) / result.raw.median() / 1e3 *
                       bus_factor(*work.what, ranks_);
    print_cells(
        out_, ' ',
        {std::to_string(result.bytes), time_text(result.raw.median()),
         fixed(100 * result.raw.spread(), 0), fixed(bus, 2), time_text(result.wrapping.median()),
         verdict(result.meets_target(result.wrapping)), time_text(result.non_blocking.median()),
         time_text(result.own.median()), verdict(result.meets_target(result.own)),
         tell_wrong({&result.raw, &result.wrapping, &result.non_blocking, &result.own})},
        widths);
    if (!json_) return;
    (*json_)["series"].back()["rows"].push_back(
        {{"bytes", result.bytes},
         {"raw", describe(result.raw)},
         {"wrapped", describe(result.wrapping, result.meets_target(result.wrapping))},
         {"raw_non_blocking", describe(result.non_blocking)},
         {"own", describe(result.own, result.meets_target(result.own))}});
  }

  void begin_packing() {
    out_ << "#\n# pack, against cudaMemcpyAsync of as many bytes\n";
    print_cells(
        out_, '#',
        {"size (B)", "copy", "GB/s", "pack", "GB/s", "% of copy", "target", "#wrong", "shape"},
        widths);
  }

  void add(const pack_row& result) {
    const auto rate = [&](const timing& of) {
      return fixed(static_cast<double>(result.bytes) / of.median() / 1e3, 1);
    };
    print_cells(out_, ' ',
                {std::to_string(result.bytes), time_text(result.copy.median()), rate(result.copy),
                 time_text(result.pack.median()), rate(result.pack), fixed(100 * result.share(), 0),
                 verdict(result.meets_target()), tell_wrong({&result.copy, &result.pack}),
                 std::string{result.name}},
                widths);
    if (!json_) return;
    (*json_)["pack"].push_back({{"shape", result.name},
                                {"bytes", result.bytes},
                                {"copy", describe(result.copy)},
                                {"pack", describe(result.pack, result.meets_target())}});
  }

  /// The wrong values of all sides so far.
  std::int64_t wrong() const { return wrong_; }

  void save() {
    if (json_) json_->save();
  }

 private:
  using json = json_report::json;

  static constexpr std::array widths{10, 9, 9, 9, 9, 9, 9, 9, 13, 6};

  std::string verdict(bool met) const {
    if (shared_) return "-";
    return met ? "met" : "missed";
  }

  std::string tell_wrong(std::initializer_list<const timing*> sides) {
    std::int64_t wrong = 0;
    for (const timing* each : sides) wrong += each->wrong.value_or(0);
    wrong_ += wrong;
    return wrong_text(checked_ ? std::optional{wrong} : std::nullopt);
  }

  json describe(const timing& side, std::optional<bool> met = {}) const {
    json entry = json_report::describe(side);
    if (met) entry["meets_target"] = shared_ ? json{} : json(*met);
    return entry;
  }

  std::ostream out_;
  int ranks_;
  bool shared_;
  bool checked_;
  std::optional<json_report> json_;
  std::int64_t wrong_ = 0;
};

}  // namespace bench
