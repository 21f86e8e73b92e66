project(
  'rondo',
  'cpp',
  version: '0.1.0',
  meson_version: '>=1.0.0',
  default_options: ['cpp_std=c++20', 'optimization=2', 'debug=false', 'warning_level=3'],
)

add_project_arguments('-Wconversion', '-Wshadow', language: 'cpp')

# The library alone, with ranks as threads.
rondo_dep = declare_dependency(
  include_directories: 'include',
  dependencies: dependency('threads'),
)

# An MPI is a library and its own launcher: under another's, every process runs alone.
known_mpis = {
  'mpich': {'package': 'mpich', 'launcher': 'mpiexec.mpich', 'flags': ''},
  'openmpi': {'package': 'ompi-c', 'launcher': 'mpiexec.openmpi', 'flags': '--oversubscribe'},
}
mpi_name = get_option('mpi')
if mpi_name == 'auto'
  mpi_name = dependency('mpich', required: false).found() ? 'mpich' : 'openmpi'
endif
mpi = known_mpis[mpi_name]
mpi_dep = dependency(
  mpi['package'],
  include_type: 'system',
  not_found_message: 'Install MPICH or Open MPI, and put its pkg-config file on PKG_CONFIG_PATH.',
)
mpiexec = find_program(mpi_dep.get_variable('prefix') / 'bin' / mpi['launcher'], required: false)
if not mpiexec.found()
  mpiexec = find_program(mpi_dep.get_variable('prefix') / 'bin' / 'mpiexec', mpi['launcher'])
endif

# The library with MPI.
rondo_mpi_dep = declare_dependency(
  compile_args: ['-DMPICH_SKIP_MPICXX', '-DOMPI_SKIP_MPICXX'],
  dependencies: [rondo_dep, mpi_dep],
)

# `launch RANKS PROGRAM [ARGUMENT...]` in the build folder starts a program under that launcher.
launch = find_program(
  configure_file(
    input: 'examples/common/launch.in',
    output: 'launch',
    configuration: {'mpiexec': mpiexec.full_path(), 'flags': mpi['flags']},
  ),
)

summary({'library': mpi_name, 'launcher': mpiexec.full_path()}, section: 'MPI')

subdir('examples')
subdir('bench')
subdir('tests')
