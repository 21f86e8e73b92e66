#pragma once

#include <mpi.h>

#include <array>
#include <memory>
#include <string>
#include <utility>

#include "rondo/communicator/bootstrap.hpp"
#include "rondo/communicator/mpi_duplicate.hpp"
#include "rondo/communicator/mpi_process.hpp"
#include "rondo/engine/communicator.hpp"
#include "rondo/node/posix_sharing.hpp"
#include "rondo/transport/mpi_handle.hpp"
#include "rondo/transport/mpi_link.hpp"

namespace rondo {
namespace detail {

inline void check_usable(MPI_Comm comm) {
  if (comm == MPI_COMM_NULL) refuse("a communicator cannot be made from MPI_COMM_NULL");
  int is_inter = 0;
  check_mpi(MPI_Comm_test_inter(comm, &is_inter), "MPI_Comm_test_inter");
  if (is_inter != 0) refuse("an intercommunicator will not do: merge it with MPI_Intercomm_merge");
}

/// Collective: the lowest rank that can share memory with this one.
inline int find_machine(MPI_Comm comm) {
  mpi_handle machine;
  check_mpi(MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, machine.out()),
            "MPI_Comm_split_type");
  return translate_ranks(machine.get(), 1, comm).front();
}

inline std::string name_of(MPI_Comm comm) {
  if (comm == MPI_COMM_WORLD) return "world";
  std::array<char, MPI_MAX_OBJECT_NAME + 1> name{};
  int length = 0;
  check_mpi(MPI_Comm_get_name(comm, name.data(), &length), "MPI_Comm_get_name");
  return length > 0 ? name.data() : "unnamed";
}

struct borrowing {};

}  // namespace detail

namespace mpi {

/// Ranks that are MPI processes. It may outlive `MPI_Finalize`, but not be used after it.
class communicator : public detail::communicator_base<detail::mpi_link> {
 public:
  /// An empty communicator.
  communicator() = default;

  /// Collective over `comm`, which the application may go on using, or free: rondo talks on a
  /// private duplicate. It starts MPI if nothing has. Throws `argument_error` for a null
  /// communicator, an intercommunicator, a malformed `RONDO_*` variable, or a job started by the
  /// wrong launcher.
  explicit communicator(MPI_Comm comm, options settings = {}, const label& where = {})
      : communicator{detail::borrowing{}, comm, std::move(settings), where} {
    const detail::mpi_process::entry inside{where};
    own_native_ = detail::duplicate(comm, engine_of(*this).settings(), where);
  }

  /// For `attach`: `comm` outlives this object, and serves as its native handle.
  communicator(detail::borrowing /*tag*/, MPI_Comm comm, options settings, const label& where)
      : communicator_base{make_engine(comm, detail::read_variables(std::move(settings)).settings,
                                      where)},
        borrowed_native_{comm} {
    auto& made = engine_of(*this);
    const detail::driver::entry inside{made, where};
    // Finding the machines blocks in MPI, where no stall would be seen, so all must have come
    // first.
    detail::convene(made, "a new communicator", where);
    detail::settle(made, detail::find_machine(made.link().comm()), detail::posix_sharing, where);
    detail::mpi_process::get().reports().enrol(made, made.link().comm(), where);
  }

  /// A handle over the same ranks for the application's own MPI calls, with the error handler of
  /// the communicator that this one came from. Do not free it. It is null if this one is empty.
  MPI_Comm native() const noexcept {
    if (!*this) return MPI_COMM_NULL;
    return own_native_.get() != MPI_COMM_NULL ? own_native_.get() : borrowed_native_;
  }

  /// Collective: another communicator of the same ranks, with these options.
  [[nodiscard]] communicator duplicate(options settings, const label& where = {}) const {
    engine_of(*this);  // It refuses an empty one.
    return communicator{native(), std::move(settings), where};
  }

  /// Collective: a communicator for each colour, with its ranks in the order of their keys and then
  /// of their old ranks. A rank that passes `no_color` gets an empty one.
  [[nodiscard]] communicator split(int color, int key = 0, const label& where = {}) const {
    auto& parent = engine_of(*this);
    const detail::driver::entry inside{parent, where};
    detail::division part = detail::divide(parent, color, key, where);
    detail::mpi_handle handle;
    detail::check_mpi(MPI_Comm_split(native(), part.members.empty() ? MPI_UNDEFINED : color,
                                     part.rank, handle.out()),
                      "MPI_Comm_split");
    if (part.members.empty()) return {};
    return {std::move(handle), std::move(part), where};
  }

  /// Collective: a communicator of the listed ranks, in the list's order; the others get an empty
  /// one. All ranks pass the same list, or all throw `mismatch_error`.
  [[nodiscard]] communicator subset(const detail::integer_list& ranks,
                                    const label& where = {}) const {
    const auto [color, key] = detail::choose_subset(engine_of(*this), ranks, where);
    return split(color, key, where);
  }

 private:
  using engine_type = detail::engine<detail::mpi_link>;

  communicator(detail::mpi_handle handle, detail::division part, const label& where)
      : communicator_base{make_engine(handle.get(), std::move(part.settings), where)},
        own_native_{std::move(handle)} {
    detail::settle(engine_of(*this), part.machine, detail::posix_sharing, where);
  }

  static std::shared_ptr<engine_type> make_engine(MPI_Comm comm, options settings,
                                                  const label& where) {
    const detail::mpi_process::entry inside{where};
    detail::stay_loaded();
    detail::check_usable(comm);
    if (settings.name.empty()) settings.name = detail::name_of(comm);
    detail::mpi_link link{detail::duplicate(comm, settings, where)};
    return std::make_shared<engine_type>(std::move(link), std::move(settings),
                                         detail::process_rank());
  }

  detail::mpi_handle own_native_;
  MPI_Comm borrowed_native_ = MPI_COMM_NULL;
};

/// The communicator for a handle that the application owns. The first call on a handle is
/// collective and makes it, with these options; later ones only look it up. It is freed with the
/// handle.
[[gnu::visibility("default")]] inline communicator& attach(MPI_Comm comm,
                                                           const options& settings = {},
                                                           const label& where = {}) {
  const detail::mpi_process::entry inside{where};
  detail::check_usable(comm);
  static const int key = [] {
    detail::stay_loaded();
    const auto release = [](MPI_Comm /*comm*/, int /*key*/, void* value, void* /*state*/) {
      delete static_cast<communicator*>(value);
      return MPI_SUCCESS;
    };
    int made = MPI_KEYVAL_INVALID;
    detail::check_mpi(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, release, &made, nullptr),
                      "MPI_Comm_create_keyval");
    return made;
  }();
  void* value = nullptr;
  int found = 0;
  detail::check_mpi(MPI_Comm_get_attr(comm, key, static_cast<void*>(&value), &found),
                    "MPI_Comm_get_attr");
  if (found != 0) return *static_cast<communicator*>(value);
  auto made = std::make_unique<communicator>(detail::borrowing{}, comm, settings, where);
  detail::check_mpi(MPI_Comm_set_attr(comm, key, made.get()), "MPI_Comm_set_attr");
  return *made.release();
}

}  // namespace mpi
}  // namespace rondo
