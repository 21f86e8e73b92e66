#pragma once

// Recursive quadrupling: recursive doubling, two dimensions at a time. In each round a rank deals
// with the three others of its face, so log4(P) rounds do, and two more where P is no power of two.
// A rank sends 3n bytes a round in allreduce, 3n/4 a round in all-to-all, and n in all in allgather
// and reduce-scatter. Broadcast and reduce use only the messages that lead from or to the root.

#include <string_view>

#include "rondo/algorithm/algorithm.hpp"
#include "rondo/algorithm/hypercube.hpp"
#include "rondo/algorithm/hypercube_parts.hpp"
#include "rondo/algorithm/schedule.hpp"

namespace rondo::detail::schedules {

struct quadrupling_allreduce : rider<2> {
  static constexpr bool ordered = true;
  static constexpr outline plan(int size) {
    return {.rounds = hypercube{size}.face_rounds(), .batch = 6, .planes = 5};
  }

  static void round(const position& at, steps& out) {
    const hypercube cube{at.size, at.rank};
    if (at.round == 0) {
      return at.size == 1 ? out.copy(output(), input()) : cube.take_in_guests(at.rank, 1, out);
    }
    if (at.round > cube.faces()) return cube.send_off_guests(at.rank, 1, out);
    if (cube.is_guest) return;

    const hypercube::face face = cube.face_in(at.round);
    const blocks mine = at.round > 1 || cube.has_guest ? scratch(0) : input();
    for (int i = 1; i < face.size; ++i) out.send(face.partner(i), mine);
    face.combine(at.round == cube.faces() ? output() : scratch(0), mine, out);
  }
};

struct quadrupling_reduce : rider<2> {
  static constexpr bool ordered = true;
  static constexpr outline plan(int size) { return quadrupling_allreduce::plan(size); }

  static void round(const position& at, steps& out) {
    const hypercube cube{at.size, at.rank};
    if (at.round == 0) return cube.take_in_guests(at.rank, 1, out);
    if (at.round > cube.faces()) return cube.hand_to_root(at, scratch(0), 1, out);
    const hypercube::face face = cube.face_in(at.round);
    const int apart = cube.from_root(at);
    if (cube.is_guest || apart % (1 << face.dimension) != 0) return;

    const blocks mine = at.round > 1 || cube.has_guest ? scratch(0) : input();
    const int towards_root = (apart >> face.dimension) % face.size;
    if (towards_root != 0) return out.send(face.partner(towards_root), mine);
    face.combine(scratch(0), mine, out);
  }
};

struct quadrupling_broadcast : rider<2> {
  static constexpr outline plan(int size) {
    return {.rounds = hypercube{size}.face_rounds(), .batch = 3, .planes = 1};
  }

  static void round(const position& at, steps& out) {
    const hypercube cube{at.size, at.rank};
    if (at.round == 0) return cube.take_from_root(at, 1, out);
    if (at.round > cube.faces()) return cube.send_off_guests(at, 1, out);
    const hypercube::face face = cube.face_in(at.round);
    const int towards_root = cube.from_root(at) >> face.dimension;
    if (cube.is_guest || towards_root >= face.size) return;

    const bool last = at.round == cube.faces();
    if (towards_root != 0)
      return out.recv(face.partner(towards_root), last ? output() : scratch(0));
    for (int i = 1; i < face.size; ++i) {
      out.send(face.partner(i), at.rank == at.root ? output() : scratch(0));
    }
    if (last && at.rank != at.root) out.copy(output(), scratch(0));
  }
};

}  // namespace rondo::detail::schedules

namespace rondo {

/// Half the rounds of `recursive_doubling`, with three messages in each: for tiny data. It keeps
/// rank order, and gives the same bits.
struct recursive_quadrupling {
  static constexpr std::string_view name = "recursive_quadrupling";

  using allreduce = detail::schedules::quadrupling_allreduce;
  using reduce = detail::schedules::quadrupling_reduce;
  using broadcast = detail::schedules::quadrupling_broadcast;
  using allgather = detail::schedules::cube_allgather<2>;
  using reduce_scatter = detail::schedules::cube_reduce_scatter<2>;
  using alltoall = detail::schedules::cube_alltoall<2>;
};

}  // namespace rondo
