// The --hidden flag of a network with any number of layers.
#pragma once

#include <string>
#include <vector>

#include "../flags.hpp"
#include "../together.hpp"

namespace examples {

/// The list is one word, so that a later --hidden replaces an earlier one, as with any other flag.
inline void add_hidden_flag(CLI::App& app, std::vector<int>& hidden) {
  const auto read = [&hidden](const std::string& list) {
    hidden.clear();
    for (const std::string& units : CLI::detail::split(list, ',')) {
      const std::string complaint = whole_number(1, 65'536)(units);
      if (!complaint.empty()) throw CLI::ValidationError("--hidden", complaint);
      CLI::detail::lexical_cast(units, hidden.emplace_back());
    }
  };
  app.add_option_function<std::string>("--hidden", read, "Units in each hidden layer")
      ->type_name("N,N")
      ->default_str(CLI::detail::join(hidden, ","));
}

/// Collective. Throws `shared_error` unless all ranks were given the same list.
void require_same_hidden(rondo::communicator auto& comm, const std::vector<int>& hidden) {
  require_same(comm, "flags", "--hidden " + CLI::detail::join(hidden, ","));
}

}  // namespace examples
