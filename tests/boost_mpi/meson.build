if not has_boost_mpi
  subdir_done()
endif

boost_tests = executable(
  'boost_tests',
  'calls.cpp',
  'objects.cpp',
  weave.process('../docs/boost.cpp'),
  link_with: [mpi_world, session],
  dependencies: [catch_dep, rondo_boost_mpi_dep],
  override_options: ['optimization=0', 'unity=on'],
)
test('Boost.MPI', launch, args: ['3', boost_tests], suite: 'boost', timeout: 300)
test('Boost.MPI benchmark', launch, args: ['2', rondo_boost_bench, '--repeats', '1'], suite: 'boost', timeout: 300)
