#pragma once

// Views, reductions, collectives, and ranks as MPI processes.

#include "rondo/collectives.hpp"
#include "rondo/communicator/mpi.hpp"
#include "rondo/communicator/mpi_environment.hpp"

#if !defined(RONDO_SEPARATE_ENGINE)
#include "rondo/communicator/mpi_definitions.hpp"
#endif
