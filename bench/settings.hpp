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
#include "forms/form.hpp"

namespace bench {

/// One kind of call, at each of its sizes.
struct series {
  const collective_info* what;
  const algorithm_info* algorithm;
  schedule plan;
  const type_info* type;
  const reduction_info* reduction;  ///< Null for a collective that has none.
  std::vector<int> lengths;         ///< Of the largest buffer, in elements.
  const form_info* how = forms.data();
  int stride = 1;

  /// The memory that the largest buffer spans.
  std::int64_t span_bytes(int length) const { return length * type->size * stride; }
  fold folding() const { return reduction ? reduction->kind : fold::sum; }
  std::string_view type_name() const {
    return what->kind == collective::barrier ? "none" : type->name;
  }
  std::string_view reduction_name() const { return reduction ? reduction->name : "none"; }
};

enum class measurement : std::uint8_t {
  against_mpi,
  scratch,
  agreement,
  overlap,
  against_type,
  against_nccl
};

struct settings {
  std::vector<series> work;
  std::optional<int> iterations;
  std::optional<int> warm_ups;
  int repeats = 5;
  std::int64_t repeat_nanoseconds = 20'000'000;  ///< Long enough to average over.
  int root = 0;
  bool check = true;
  bool in_place = false;
  bool shared = false;
  bool with_mpi = true;
  bool floors = false;
  const type_info* other_type = nullptr;  ///< For `measurement::against_type`.
  measurement subject = measurement::against_mpi;
  rondo::options options;
  std::string transport = "mpi";
  std::string json;
  std::vector<std::string> variables;  ///< Of the environment, to be recorded.
  std::string arguments;
};

}  // namespace bench
