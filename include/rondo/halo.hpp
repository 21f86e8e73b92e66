#pragma once

// Grids and halo exchange, on any communicator. Include a transport's header too.

#include "rondo/halo/box.hpp"
#include "rondo/halo/grid.hpp"
#include "rondo/halo/index_lists.hpp"
#include "rondo/halo/patch.hpp"
#include "rondo/halo/plan.hpp"
#include "rondo/halo/whole_field.hpp"
