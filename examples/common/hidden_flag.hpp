// The --hidden flag of a network with any number of layers.
#pragma once

#include <string>
#include <vector>

#include "flags.hpp"

namespace examples {

inline void add_hidden_flag(CLI::App& app, std::vector<int>& hidden) {
  app.add_option("--hidden", hidden, "Units in each hidden layer")
      ->type_name("N,N")
      ->delimiter(',')
      ->check(whole_number(1, 65'536))
      ->default_str(CLI::detail::join(hidden, ","))
      ->take_all();
}

}  // namespace examples
