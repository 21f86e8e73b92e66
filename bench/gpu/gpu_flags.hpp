// The flags of rondo-bench --transport nccl.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "collectives/command_line.hpp"
#include "gpu/native_calls.hpp"

namespace bench {

struct gpu_series {
  const collective_info* what;
  const gpu_type* type;
  std::vector<int> lengths;
};

struct gpu_settings {
  settings run;
  bool share_gpu = false;
  std::vector<gpu_series> work;
  std::optional<std::int64_t> pack_bytes;  ///< The largest size, if packing is timed.
};

/// A name for --collective. The pack kernel has no collective.
struct gpu_subject {
  std::string_view name;
  const collective_info* what;
};

inline std::vector<gpu_subject> gpu_subjects() {
  std::vector<gpu_subject> subjects;
  for (const collective_info& each : collectives) {
    if (std::ranges::count(native_collectives, each.kind) > 0)
      subjects.push_back({each.name, &each});
  }
  subjects.push_back({"pack", nullptr});
  return subjects;
}

/// Data that is only moved has the same cost in any type, so `all` types means one for it.
inline void select_gpu_work(gpu_settings& flags, const wishes& asked, int ranks) {
  const std::vector<gpu_subject> subjects = gpu_subjects();
  const chosen kinds{"--collective", asked.collectives, subjects};
  const chosen types{"--datatype", asked.types, gpu_types()};
  for (const gpu_subject* subject : kinds.entries) {
    const collective_info* what = subject->what;
    if (!what) {
      flags.pack_bytes = std::ranges::max(asked.sizes);
      continue;
    }
    for (const gpu_type* type : types.entries) {
      flags.work.push_back({what, type, lengths_for(*what, *type, asked.sizes, ranks)});
      if (types.all && !what->reduces) break;
    }
  }
}

/// Collective. Throws on all ranks if any has a bad flag, or if their flags differ.
inline gpu_settings read_gpu_command_line(rondo::mpi::communicator& comm, int argc, char** argv) {
  gpu_settings flags;
  settings& run = flags.run;
  method& how = run.common.how;
  how.mode = timing_mode::loop;
  run.transport = "nccl";
  wishes asked;
  asked.collectives = asked.types = {"all"};
  size_flags range;
  bool quick = false;
  examples::command_line app(
      "Times rondo on GPUs beside raw NCCL and a device copy, and checks the results.");
  app.take_last();
  add_list(app, "--collective", asked.collectives, names_in(gpu_subjects()));
  add_list(app, "-d,--datatype", asked.types, names_in(gpu_types()));
  add_size_flags(app, range);
  add_transport_flags(app, run, comm.size());
  app.add_flag("--quick", quick, "Few sizes and repeats; with --share-gpu, few calls too");
  app.add_flag("--share-gpu", flags.share_gpu, "Let ranks share a GPU, for checking results only");
  run.common.arguments = parse_same_flags(comm, app, argc, argv);

  examples::together(comm, [&] {
    if (run.transport != "nccl") refuse("this build is for NCCL alone: run rondo-bench");
    if (quick && app.count("--repeats") == 0) how.repeats = flags.share_gpu ? 1 : 3;
    if (quick && flags.share_gpu && !how.iterations) how.iterations = 2;
    if (quick && range.list.empty() && app.count("-b") + app.count("-e") + app.count("-f") == 0) {
      range.list = {8, 64 << 10, 1 << 20};
      if (!flags.share_gpu) range.list.push_back(64 << 20);
    }
    asked.sizes = range.sizes(8, 64 << 20);
    select_gpu_work(flags, asked, comm.size());
  });
  return flags;
}

}  // namespace bench
