// The command line of a trainer.
#pragma once

#include <sstream>
#include <string>

#include <rondo/rondo.hpp>

#include "flags.hpp"
#include "mnist.hpp"
#include "terminal.hpp"
#include "together.hpp"

namespace examples {

struct training_flags {
  std::string data = fashion_mnist_folder;
  std::string metrics;  ///< Empty for none, and on all ranks but 0.
  int epochs = 3;
  int batch = 32;
  double learning_rate = 1e-3;
  int seed = 0;
  int hidden = 512;
  int classes = 10;
  bool progress = false;  ///< False on all ranks but 0.
};

/// Collective. Throws as `parse_flags` does, and also if the ranks would train differently.
training_flags parse_training_flags(rondo::communicator auto& comm, const std::string& summary,
                                    int argc, const char* const* argv) {
  training_flags flags;
  std::string progress = "auto";
  CLI::App app(summary);
  app.option_defaults()->always_capture_default()->take_last();
  const auto add = [&](const char* name, auto& value, const char* kind, const CLI::Validator& check,
                       const char* help) {
    app.add_option(name, value, help)->type_name(kind)->check(check);
  };
  add("--data", flags.data, "DIR", some_path(), "MNIST's four IDX files, gzipped or not");
  add("--metrics", flags.metrics, "FILE", some_path(), "Gets a JSON line an epoch");
  add("--epochs", flags.epochs, "N", whole_number(1, 1'000'000), "Passes over the training set");
  add("--batch", flags.batch, "N", whole_number(1), "Samples a step, on each rank");
  add("--learning-rate", flags.learning_rate, "RATE", positive_number(),
      "Adam's step size; epoch n uses RATE / n");
  add("--seed", flags.seed, "N", whole_number(0), "Decides the first weights and the shuffling");
  add("--hidden", flags.hidden, "N", whole_number(1, 65'536), "Units in the hidden layer");
  add("--classes", flags.classes, "N", whole_number(2, 256), "Labels run from 0 to N - 1");
  add("--progress", progress, "WHEN", CLI::IsMember({"auto", "always", "never"}).description(""),
      "Show a progress bar: always, never, or auto (on a terminal)");
  parse_flags(comm, app, argc, argv);

  std::ostringstream method;
  method.precision(15);
  method << "--epochs " << flags.epochs << " --batch " << flags.batch << " --learning-rate "
         << flags.learning_rate << " --seed " << flags.seed << " --hidden " << flags.hidden
         << " --classes " << flags.classes;
  require_same(comm, "flags", method.str());

  if (comm.rank() == 0) {
    flags.progress = progress == "always" || (progress == "auto" && output_is_on_terminal());
  } else {
    flags.metrics.clear();
  }
  return flags;
}

}  // namespace examples
