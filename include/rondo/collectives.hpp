#pragma once

// Views, reductions, algorithms and collectives, for code that is handed a communicator of any
// kind. It has no engine, and so compiles quickly.

#if __cplusplus < 202002L
#error "rondo needs C++20: compile with -std=c++20 or later"
#endif

#include "rondo/algorithm/bruck.hpp"
#include "rondo/algorithm/double_binary_tree.hpp"
#include "rondo/algorithm/halving_doubling.hpp"
#include "rondo/algorithm/pairwise.hpp"
#include "rondo/algorithm/recursive_doubling.hpp"
#include "rondo/algorithm/recursive_quadrupling.hpp"
#include "rondo/algorithm/ring.hpp"
#include "rondo/algorithm/tree.hpp"
#include "rondo/collective/agree.hpp"
#include "rondo/collective/algorithm_for.hpp"
#include "rondo/collective/allgather.hpp"
#include "rondo/collective/allreduce.hpp"
#include "rondo/collective/alltoall.hpp"
#include "rondo/collective/barrier.hpp"
#include "rondo/collective/broadcast.hpp"
#include "rondo/collective/exact_sum.hpp"
#include "rondo/collective/exchange.hpp"
#include "rondo/collective/executor.hpp"
#include "rondo/collective/find_counts.hpp"
#include "rondo/collective/gather.hpp"
#include "rondo/collective/point_to_point.hpp"
#include "rondo/collective/reduce.hpp"
#include "rondo/collective/reduce_scatter.hpp"
#include "rondo/collective/scan.hpp"
#include "rondo/collective/scatter.hpp"
#include "rondo/collective/shared_buffer.hpp"
#include "rondo/collective/wait.hpp"
#include "rondo/version.hpp"
