bench_dependencies = []
bench_found = true
foreach name : ['CLI11', 'nlohmann_json']
  found = dependency(name, include_type: 'system', required: get_option('bench'))
  bench_dependencies += found
  bench_found = bench_found and found.found()
endforeach
if not bench_found
  subdir_done()
endif

bench_dep = declare_dependency(
  include_directories: [include_directories('.'), examples_include],
  dependencies: [bench_dependencies, rondo_mpi_dep],
)

rondo_halo = executable('rondo-halo', 'halo_exchange.cpp', dependencies: bench_dep)

# No flags of its own: the figures are those of a user's program, built with plain -O2.
rondo_bench = executable(
  'rondo-bench',
  'forms/mpi_forms.cpp',
  'mpi_calls.cpp',
  'rondo_bench.cpp',
  'rondo_calls.cpp',
  'tune/tune.cpp',
  dependencies: bench_dep,
  install: true,
)

rondo_sums = executable('rondo-sums', 'exact_sums.cpp', dependencies: bench_dep)

rondo_fusion = executable('rondo-fusion', 'fusion.cpp', dependencies: bench_dep)

rondo_boost_bench = executable('rondo-boost', 'against_boost.cpp', dependencies: [bench_dep, rondo_boost_mpi_dep])

subdir('gpu')
subdir('storage')
