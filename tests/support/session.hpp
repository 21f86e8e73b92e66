#pragma once

namespace test {

/// Runs the tests, each under a watchdog that ends the process if the test outlasts
/// `TEST_SECONDS` (by default 120).
int run_session(int argc, char** argv);

/// A whole number from the environment.
int setting(const char* name, int otherwise);

}  // namespace test
