# Other libraries' arrays, each against the real library.

adapter_sources = files('standard.cpp')
adapter_needs = [catch_dep, rondo_mpi_dep]
cpp = meson.get_compiler('cpp')

# Debian's Kokkos is part of Trilinos.
kokkos = cpp.find_library('trilinos_kokkoscore', required: false)
libraries = {
  'dlpack.cpp': ['dlpack/dlpack.h', []],
  'eigen.cpp': ['Eigen/Core', eigen],
  'kokkos.cpp': ['Kokkos_Core.hpp', declare_dependency(compile_args: '-isystem/usr/include/trilinos', dependencies: kokkos)],
  # Boost 1.74's own code derives from std::unary_function, of which Clang warns.
  'multi_array.cpp': ['boost/multi_array.hpp', declare_dependency(compile_args: '-D_HAS_AUTO_PTR_ETC=0')],
  'thrust.cpp': ['thrust/version.h', declare_dependency(compile_args: '-DTHRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_CPP')],
}
foreach source, library : libraries
  if cpp.has_header(library[0], dependencies: library[1])
    adapter_sources += files(source)
    adapter_needs += library[1]
  else
    test(source, find_program('sh'), args: ['-c', 'echo "there is no $0"; exit 77', library[0]], suite: 'adapters')
  endif
endforeach

adapter_tests = executable(
  'adapter_tests',
  adapter_sources,
  link_with: [mpi_world, session],
  dependencies: adapter_needs,
  override_options: ['optimization=0', 'unity=on', 'unity_size=16'],
)
test('adapters', launch, args: ['3', adapter_tests], suite: 'adapters', timeout: 300)
