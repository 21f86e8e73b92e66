#pragma once

// Views, reductions, collectives, and ranks with GPUs. A GPU communicator is made from a host one,
// so include rondo/mpi.hpp or rondo/rondo.hpp too.

#include "rondo/collectives.hpp"
#include "rondo/communicator/hybrid.hpp"
#include "rondo/communicator/nccl.hpp"
