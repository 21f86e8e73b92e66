// What the command lines of `kmeans` and `forest` have in common.
#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include <rondo/rondo.hpp>

#include "csv_flags.hpp"
#include "flags.hpp"
#include "mnist.hpp"
#include "replace_file.hpp"
#include "terminal.hpp"
#include "together.hpp"

namespace examples {

struct table_flags {
  std::string input = fashion_mnist_folder;
  std::string output;  ///< Empty for none.
  std::vector<std::string> ignore;
  csv_options csv;
  int seed = 0;
  bool progress = false;  ///< False on all ranks but 0.
};

inline CLI::Option* add_path(CLI::App& app, const char* name, std::string& path, const char* help) {
  return app.add_option(name, path, help)->type_name("FILE")->check(some_path())->take_last();
}

inline CLI::Option* add_count(CLI::App& app, const char* name, int& count, int lowest, int highest,
                              const char* help) {
  CLI::Option* const option = app.add_option(name, count, help);
  if (count >= lowest) option->capture_default_str();
  return option->type_name("N")->check(whole_number(lowest, highest))->take_last();
}

/// Collective. Adds the shared flags but --input and --output, and parses. Throws as `parse_flags`
/// does, and also if the ranks' command lines differ.
void parse_table_flags(rondo::communicator auto& comm, CLI::App& app, table_flags& flags, int argc,
                       const char* const* argv) {
  std::string progress = "auto";
  add_count(app, "--seed", flags.seed, 0, 2'000'000'000, "Decides every random choice");
  app.add_option("--progress", progress,
                 "Show a progress bar: always, never, or auto (on a terminal)")
      ->type_name("WHEN")
      ->check(CLI::IsMember({"auto", "always", "never"}).description(""));
  app.add_option("--ignore", flags.ignore, "Columns to leave out")->type_name("NAME")->group("CSV");
  add_csv_flags(app, flags.csv);
  parse_flags(comm, app, argc, argv);

  std::string words;
  for (int i = 1; i < argc; ++i) words.append(i == 1 ? "" : " ").append(argv[i]);
  require_same(comm, "flags", words.empty() ? "none" : words);
  flags.progress =
      comm.rank() == 0 && (progress == "always" || (progress == "auto" && output_is_on_terminal()));
}

/// Collective. Throws now if `output` cannot be written, or would replace one of the `others`.
void check_output(rondo::communicator auto& comm, const std::string& output,
                  const std::vector<std::string>& others) {
  if (output.empty()) return;
  together(comm, [&] {
    for (const std::string& other : others) {
      if (same_file(output, other)) {
        throw std::invalid_argument(output + " would be overwritten; give the result its own file");
      }
    }
  });
  check_writable(comm, output);
}

}  // namespace examples
