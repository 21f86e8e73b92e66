// The flags that every benchmark has, and the means to add its own.
#pragma once

#include <concepts>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <rondo/mpi.hpp>

#include "common/flags.hpp"
#include "common/together.hpp"
#include "harness/timer.hpp"

namespace bench {

struct common_flags {
  method how{};
  std::string json{};
  std::vector<std::string> variables{};  ///< Of the environment, to be recorded.
  std::string arguments{};
};

template <class... Parts>
  requires(std::convertible_to<Parts, std::string_view> && ...)
[[noreturn]] void refuse(const Parts&... parts) {
  throw std::invalid_argument((std::string{} += ... += parts));
}

inline examples::flag add_list(examples::command_line& app, const char* name,
                               std::vector<std::string>& list, std::string help) {
  if (!list.empty()) help += " (default " + list.front() + ")";
  return app.add_option(name, list, help).type_name("LIST").delimiter(',').take_all();
}

/// In bytes, as in 8, 4K, 64M or 1G.
inline examples::flag add_size(examples::command_line& app, const char* name, auto& value,
                               std::int64_t lowest, std::int64_t highest, const char* help) {
  return app.add_option(name, value, help)
      .in_bytes()
      .type_name("SIZE")
      .check(examples::expecting<std::int64_t>(
          "a size from " + std::to_string(lowest) + " to " + std::to_string(highest) + " bytes",
          [=](std::int64_t bytes) { return lowest <= bytes && bytes <= highest; }));
}

inline examples::flag add_number(examples::command_line& app, const char* name, auto& value,
                                 int lowest, int highest, const std::string& help) {
  return app.add_option(name, value, help)
      .type_name("N")
      .check(examples::whole_number(lowest, highest));
}

inline void add_common_flags(examples::command_line& app, common_flags& flags) {
  constexpr int most = 1'000'000;
  method& how = flags.how;
  const auto usually = [](std::optional<int> value, const char* otherwise) {
    return " (default " + (value ? std::to_string(*value) : otherwise) + ")";
  };
  add_number(app, "-n,--iters", how.iterations, 1, most,
             "Timed calls in a repeat" + usually(how.iterations, "by their time"));
  add_number(app, "-w,--warmup_iters", how.warm_ups, 0, most,
             "Untimed calls before each" + usually(how.warm_ups, "a quarter"));
  add_number(app, "--repeats", how.repeats, 1, most,
             "The time shown is their median" + usually(how.repeats, ""));
  app.add_option_function<int>(
         "-c,--check", [&how](int check) { how.check = check > 0; },
         "0 checks nothing; any more checks the results (default 1)")
      .type_name("N")
      .check(examples::whole_number(0));
  app.add_option("--json", flags.json, "Also write the results here")
      .type_name("FILE")
      .check(examples::some_path());
  add_list(app, "--record", flags.variables, "Environment variables to note in the results");
}

/// Collective. Returns the flags as one text. Throws on all ranks if any has a bad flag, or if
/// their flags differ.
inline std::string parse_same_flags(rondo::mpi::communicator& comm, examples::command_line& app,
                                    int argc, char** argv) {
  examples::parse_flags(comm, app, argc, argv);
  std::string arguments;
  for (int i = 1; i < argc; ++i) (arguments += i > 1 ? " " : "") += argv[i];
  examples::require_same(comm, "flags", "'" + arguments + "'");
  return arguments;
}

}  // namespace bench
