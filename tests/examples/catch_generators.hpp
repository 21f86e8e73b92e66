// Catch2 with GENERATE, which version 3 keeps in a header of its own.
#pragma once

#include "support/catch.hpp"

#if TESTS_CATCH_VERSION >= 3
#include <catch2/generators/catch_generators.hpp>
#endif
