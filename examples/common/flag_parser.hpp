// A command line whose flags the ranks must agree on.
#pragma once

#include <concepts>
#include <functional>
#include <ostream>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include <rondo/collectives.hpp>

#include "flags.hpp"
#include "terminal.hpp"
#include "together.hpp"

namespace examples {

/// Binds flags to variables. What those hold beforehand is their default.
class flag_parser {
 public:
  explicit flag_parser(const std::string& summary) : app(summary) {
    app.option_defaults()->always_capture_default()->take_last();
  }

  static CLI::Validator one_of(const std::vector<std::string>& words) {
    return CLI::IsMember(words).description("");
  }

  /// A flag that the ranks must agree on.
  CLI::Option* add(const char* name, std::regular auto& value, const char* kind,
                   const CLI::Validator& check, const char* help) {
    agree_on(name, value);
    return app.add_option(name, value, help)->type_name(kind)->check(check);
  }

  CLI::Option* add_switch(const char* name, bool& value, const char* help) {
    agree_on(name, value);
    return app.add_flag(name, value, help);
  }

  /// Paths may differ from rank to rank.
  CLI::Option* add_path(const char* name, std::string& path, const char* kind, const char* help) {
    return app.add_option(name, path, help)->type_name(kind)->check(some_path());
  }

  /// `shown` becomes true on rank 0 at most.
  void add_progress(bool& shown) {
    shown_ = &shown;
    app.add_option("--progress", progress_,
                   "Show a progress bar: always, never, or auto (on a terminal)")
        ->type_name("WHEN")
        ->check(one_of({"auto", "always", "never"}));
  }

  /// Ranks must agree on what `describe` writes once the flags are read.
  void agree_on(std::function<void(std::ostream&)> describe) {
    agreed_.push_back(std::move(describe));
  }

  /// Collective. Throws as `parse_flags` does, and also if the ranks would run differently.
  void parse(rondo::communicator auto& comm, int argc, const char* const* argv) {
    parse_flags(comm, app, argc, argv);
    std::ostringstream method;
    method.precision(15);
    method << std::boolalpha;
    for (const auto& describe : agreed_) describe(method);
    require_same(comm, "flags", method.str().substr(method.str().starts_with(' ') ? 1 : 0));

    if (shown_ != nullptr && comm.rank() == 0) {
      *shown_ = progress_ == "always" || (progress_ == "auto" && output_is_on_terminal());
    }
  }

  CLI::App app;

 private:
  void agree_on(const char* name, const std::regular auto& value) {
    agree_on([name, &value](std::ostream& out) { out << ' ' << name << ' ' << value; });
  }

  std::string progress_ = "auto";
  bool* shown_ = nullptr;
  std::vector<std::function<void(std::ostream&)>> agreed_;
};

}  // namespace examples
