# Finds the MPI for the examples, benchmarks and tests.

# An MPI is a library and its own launcher: under another's, every process runs alone.
known_mpis = {
  'mpich': {'package': 'mpich', 'launcher': 'mpiexec.mpich', 'flags': ''},
  'openmpi': {'package': 'ompi-c', 'launcher': 'mpiexec.openmpi', 'flags': '--oversubscribe'},
  'intel': {'package': 'mpich', 'launcher': 'mpiexec.hydra', 'flags': ''},
}
mpi_name = get_option('mpi')
mpi_prefix = get_option('mpi_prefix')
assert(mpi_prefix == '' or mpi_name != 'auto', 'With -Dmpi_prefix, -Dmpi must say which MPI is there')
assert(mpi_prefix != '' or mpi_name != 'intel', 'Intel MPI needs -Dmpi_prefix')
if mpi_name == 'auto'
  mpi_name = dependency('mpich', required: false).found() ? 'mpich' : 'openmpi'
endif
mpi = known_mpis[mpi_name]
if mpi_prefix == ''
  mpi_dep = dependency(
    mpi['package'],
    include_type: 'system',
    not_found_message: 'Install MPICH or Open MPI, and put its pkg-config file on PKG_CONFIG_PATH.',
  )
  mpiexec = find_program(mpi_dep.get_variable('prefix') / 'bin' / mpi['launcher'], required: false)
  if not mpiexec.found()
    mpiexec = find_program(mpi_dep.get_variable('prefix') / 'bin' / 'mpiexec', mpi['launcher'])
  endif
else
  mpi_headers = mpi_prefix / 'include'
  if mpi_name == 'intel' and not import('fs').exists(mpi_headers / 'mpi.h')
    # Intel's runtime comes without headers, and has MPICH's binary interface.
    mpi_headers = dependency('mpich').get_variable('includedir')
  endif
  # The library goes by its path: -L would also bring in a conda prefix's own libstdc++.
  mpi_library = mpi_prefix / 'lib' / 'libmpi.so'
  foreach file : [mpi_headers / 'mpi.h', mpi_library]
    assert(import('fs').exists(file), f'-Dmpi_prefix names no MPI: there is no @file@')
  endforeach
  mpi_dep = declare_dependency(
    compile_args: ['-isystem' + mpi_headers],
    link_args: [mpi_library, '-Wl,--allow-shlib-undefined,--disable-new-dtags,-rpath,' + mpi_prefix / 'lib'],
    variables: {'includedir': mpi_headers},
  )
  mpiexec = find_program(mpi_prefix / 'bin' / 'mpiexec')
endif

# Intel MPI looks for its tuning tables and its network providers by these.
mpi_variables = ''
if mpi_name == 'intel'
  mpi_variables = f'I_MPI_ROOT=\'@mpi_prefix@\' FI_PROVIDER_PATH=\'@mpi_prefix@/lib\''
endif
