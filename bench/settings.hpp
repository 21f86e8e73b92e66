// What one run measures, and how.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <rondo/mpi.hpp>

#include "collectives.hpp"
#include "elements.hpp"

namespace bench {

/// One kind of call, at each of its sizes.
struct series {
  const collective_info* what;
  const algorithm_info* algorithm;
  schedule plan;
  const type_info* type;
  const reduction_info* reduction;  ///< Null for a collective that has none.
  std::vector<int> lengths;         ///< Of the largest buffer, in elements.

  fold folding() const { return reduction ? reduction->kind : fold::sum; }
  std::string_view type_name() const {
    return what->kind == collective::barrier ? "none" : type->name;
  }
  std::string_view reduction_name() const { return reduction ? reduction->name : "none"; }
};

enum class measurement : std::uint8_t { against_mpi, scratch, agreement, overlap, against_nccl };

struct settings {
  std::vector<series> work;
  std::optional<int> iterations;
  std::optional<int> warm_ups;
  int repeats = 5;
  int root = 0;
  bool check = true;
  bool in_place = false;
  bool shared = false;
  bool with_mpi = true;
  measurement subject = measurement::against_mpi;
  rondo::options options;
  std::string transport = "mpi";
  std::string json;
  std::string arguments;
};

}  // namespace bench
