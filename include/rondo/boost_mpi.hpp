#pragma once

// All of rondo/mpi.hpp, with Boost.MPI's communicators and operators, and serialized objects.

#include "rondo/boost_mpi/communicator.hpp"
#include "rondo/boost_mpi/objects.hpp"
#include "rondo/boost_mpi/operators.hpp"
#include "rondo/mpi.hpp"
