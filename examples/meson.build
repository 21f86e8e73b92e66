# Lets a program outside this folder include "common/flags.hpp" and its neighbours.
examples_include = include_directories('.')

examples_dependencies = []
examples_found = true
foreach name : ['CLI11', 'eigen3', 'nlohmann_json', 'zlib']
  found = dependency(name, include_type: 'system', required: get_option('examples'))
  examples_dependencies += found
  examples_found = examples_found and found.found()
endforeach
if not examples_found
  subdir_done()
endif

examples_dep = declare_dependency(
  include_directories: examples_include,
  dependencies: examples_dependencies,
)

# A square root that may set errno, or a comparison that may trap, keeps Adam from vectorizing.
examples_arguments = ['-O3', '-fno-math-errno', '-fno-trapping-math']
if not meson.is_cross_build() and not ' '.join(get_option('cpp_args')).contains('-march=')
  examples_arguments += meson.get_compiler('cpp').get_supported_arguments('-march=native')
endif

# The trainers' matrix products: by BLIS where it is installed, which is faster, or else by Eigen.
blis = meson.get_compiler('cpp').find_library('blis', has_headers: 'blis.h', required: false)
summary({'matrix products': blis.found() ? 'BLIS' : 'Eigen'}, section: 'Examples')
trainers_dep = declare_dependency(
  link_with: static_library(
    'matrix',
    'common/matrix.cpp',
    cpp_args: examples_arguments + (blis.found() ? ['-DEXAMPLES_BLIS'] : []),
    dependencies: [blis, examples_dep, rondo_dep],
  ),
  dependencies: examples_dep,
)

train_mlp = executable(
  'train_mlp',
  'train_mlp.cpp',
  cpp_args: examples_arguments,
  dependencies: [trainers_dep, rondo_mpi_dep],
)
train_cnn = executable(
  'train_cnn',
  'train_cnn.cpp',
  cpp_args: examples_arguments,
  dependencies: [trainers_dep, rondo_mpi_dep],
)

cublas = dependency('', required: false)
if has_nccl
  cublas = cpp.find_library('cublas', dirs: cuda_folders, required: get_option('nccl'))
endif
if cublas.found()
  train_mlp_gpu = executable(
    'train_mlp_gpu',
    use_nvcc.process('train_mlp.cpp', extra_args: ['-O2', '-DEXAMPLES_GPU']),
    dependencies: [cublas, examples_dep, rondo_mpi_dep, rondo_nccl_dep],
    link_language: 'cpp',
  )
endif

# A fused multiply-add in only some of a loop's paths would tie a cell's bits to its rank.
solver_arguments = examples_arguments + '-ffp-contract=off'
heat = executable(
  'heat',
  'heat.cpp',
  cpp_args: solver_arguments,
  dependencies: [examples_dep, rondo_mpi_dep],
)
poisson = executable(
  'poisson',
  'poisson.cpp',
  cpp_args: solver_arguments,
  dependencies: [examples_dep, rondo_mpi_dep],
)

libpng = dependency('libpng', include_type: 'system', required: get_option('examples'))
if libpng.found()
  wave = executable(
    'wave',
    'wave.cpp',
    cpp_args: solver_arguments,
    dependencies: [examples_dep, libpng, rondo_mpi_dep],
  )
endif
