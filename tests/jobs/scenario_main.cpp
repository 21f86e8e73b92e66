// Usage: scenario NAME [ARGUMENT...]

#include "jobs/scenario.hpp"

int main(int argc, char** argv) {
  try {
    const scenario::arguments all(argv + 1, argv + argc);
    scenario::programs().at(all.at(0))({all.begin() + 1, all.end()});
    return 0;
  } catch (const std::exception& failure) {
    scenario::say(scenario::text("caught: ", failure.what()));
    return 1;
  }
}
