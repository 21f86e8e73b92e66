subdir('standin')

if standin_blas_dep.found()
  standin_test = executable(
    'standin_test',
    files('standin_tests/cuda.cpp', 'standin_tests/nccl.cpp', 'standin_tests/processes.cpp'),
    dependencies: [catch_main_dep, standin_blas_dep],
    override_options: ['optimization=0', 'unity=on'],
  )
  test('the stand-in', standin_test, suite: 'gpu', timeout: 300, kwargs: alone)
endif

# sources.txt lists the tests that a real GPU can run too, for the script that builds without Meson.
gpu_sources = []
foreach name : import('fs').read('sources.txt').split()
  gpu_sources += name == 'mpi_world.cpp' ? [] : files(name)
endforeach

gpu_tests = static_library(
  'gpu_tests',
  gpu_sources,
  dependencies: [catch_dep, rondo_dep, standin_dep],
  override_options: ['optimization=0', 'unity=on', 'unity_size=16'],
)
standin_threads_tests = executable(
  'standin_threads_tests',
  files('failures.cpp', 'hazards.cpp', 'threads_world.cpp'),
  counts_heap ? files('costs.cpp', '../support/heap.cpp') : [],
  include_directories: 'standin/kokkos',
  link_whole: gpu_tests,
  dependencies: [catch_main_dep, rondo_dep, standin_dep],
  override_options: ['optimization=0', 'unity=on', 'unity_size=16'],
)
# Without protection keys the stand-in guards device memory by mprotect, which is many times slower.
# Only the shorter run, over MPI, can afford that.
test(
  'NCCL on the stand-in, over threads',
  standin_threads_tests,
  env: {'TEST_SECONDS': '400', 'STANDIN_KEYS_ONLY': '1'},
  suite: 'gpu',
  timeout: 900,
  kwargs: alone,
)

# Processes, which must all share the one GPU.
standin_mpi_tests = executable(
  'standin_mpi_tests',
  'mpi_world.cpp',
  link_with: session,
  link_whole: gpu_tests,
  dependencies: [catch_dep, rondo_mpi_dep, standin_dep],
  override_options: 'optimization=0',
)
foreach name, run : {
  'NCCL on the stand-in, over MPI': ['~[sweep],every operation*', '30', 'gpu'],
  'NCCL on the stand-in, sweeps over MPI': ['[sweep]', '5', 'long'],
}
  test(
    name,
    launch,
    args: ['3', standin_mpi_tests, run[0]],
    env: {'STANDIN_GPUS': '1', 'TEST_THINNING': run[1]},
    suite: run[2],
    timeout: 900,
    kwargs: alone,
  )
endforeach

plain_needs = [rondo_dep, standin_dep]
plain = executable('plain', 'plain.cpp', dependencies: plain_needs, override_options: 'optimization=0')
test('NCCL without kernels', plain, suite: 'gpu', timeout: 120)
# The communicators' ends outlast both rondo's wait for them and main().
test('NCCL that is slow to end', plain, env: {'STANDIN_DESTROY_SECONDS': '5'}, suite: 'gpu', timeout: 120)
foreach version, code : {'2.18': 21801, '2.19': 21903}
  test(
    'NCCL ' + version,
    executable(
      'plain_on_nccl_@0@'.format(code),
      'plain.cpp',
      cpp_args: '-DNCCL_VERSION_CODE=@0@'.format(code),
      dependencies: plain_needs,
      override_options: 'optimization=0',
    ),
    suite: 'gpu',
    timeout: 120,
  )
endforeach
test(
  'NCCL with kernels from another file',
  executable(
    'plain_with_kernels',
    'plain_kernels.cpp',
    objects: plain.extract_all_objects(recursive: false),
    dependencies: plain_needs,
    override_options: 'optimization=0',
  ),
  args: 'with kernels',
  suite: 'gpu',
  timeout: 120,
)

# Against the real NCCL. Without a GPU they are built, and report a skip.
if has_nccl
  test(
    'NCCL links without nvcc, and runs if there is a GPU',
    executable('real_plain', 'plain.cpp', dependencies: rondo_nccl_dep, override_options: 'optimization=0'),
    suite: 'nvcc',
    timeout: 300,
  )
  all_gpu_tests = configure_file(
    input: 'sources.txt',
    output: 'all_gpu_tests.cpp',
    command: ['sed', 's|.*|#include "gpu/&"|', '@INPUT@'],
    capture: true,
  )
  real_gpu_tests = executable(
    'real_gpu_tests',
    use_nvcc.process(
      all_gpu_tests,
      extra_args: ['-I' + meson.project_source_root() / 'tests', catch_version],
    ),
    link_with: session,
    link_language: 'cpp',
    dependencies: [catch_dep, rondo_mpi_dep, rondo_nccl_dep],
  )
  test(
    'NCCL links, and runs if there is a GPU',
    launch,
    args: ['2', real_gpu_tests],
    env: {'TEST_THINNING': '10'},
    suite: 'nvcc',
    timeout: 900,
    kwargs: alone,
  )
endif

subdir('over_mpi')
subdir('programs')
