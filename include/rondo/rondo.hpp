#pragma once

// Views, reductions, collectives, the schedule checker, and ranks as threads. It needs only the
// standard library.

#include "rondo/algorithm/checker.hpp"
#include "rondo/collectives.hpp"
#include "rondo/communicator/threads.hpp"
