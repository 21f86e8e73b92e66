#pragma once

// Everything that works on any communicator.

#include "rondo/collective/agree.hpp"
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
