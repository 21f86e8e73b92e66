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

# The library with MPI, as headers alone.
rondo_mpi_headers_dep = declare_dependency(
  compile_args: ['-DMPICH_SKIP_MPICXX', '-DOMPI_SKIP_MPICXX'],
  dependencies: [rondo_dep, mpi_dep],
)

# The same, with the engine compiled once for all programs.
rondo_mpi_dep = declare_dependency(
  compile_args: '-DRONDO_SEPARATE_ENGINE',
  link_with: static_library(
    'mpi_engine',
    'examples/common/mpi_engine.cpp',
    cpp_args: '-DRONDO_SEPARATE_ENGINE',
    dependencies: rondo_mpi_headers_dep,
  ),
  dependencies: rondo_mpi_headers_dep,
)

# `launch RANKS PROGRAM [ARGUMENT...]` in the build folder starts a program under that launcher.
launch = find_program(
  configure_file(
    input: 'examples/common/launch.in',
    output: 'launch',
    configuration: {'mpiexec': mpiexec.full_path(), 'flags': mpi['flags'], 'variables': mpi_variables},
  ),
)

summary({'library': mpi_name, 'launcher': mpiexec.full_path()}, section: 'MPI')

# The library with NCCL, for a plain C++ compiler. Add rondo_mpi_dep or rondo_dep for the host's side.
nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: get_option('nccl'))
has_nccl = nvcc.found()
if has_nccl
  cpp = meson.get_compiler('cpp')
  cuda_root = import('fs').parent(import('fs').parent(nvcc.full_path()))
  cuda_headers = declare_dependency(compile_args: ['-isystem', cuda_root / 'include'])
  cuda_folders = [cuda_root / 'lib64', cuda_root / 'lib']
  cudart = cpp.find_library('cudart', dirs: cuda_folders, required: get_option('nccl'))
  nccl = cpp.find_library('nccl', dirs: cuda_folders, required: get_option('nccl'))
  nccl_version = ''
  if cpp.has_header('nccl.h', dependencies: cuda_headers, required: get_option('nccl'))
    nccl_version = cpp.get_define('NCCL_VERSION_CODE', prefix: '#include <nccl.h>', dependencies: cuda_headers)
  endif
  has_nccl = cudart.found() and nccl.found() and nccl_version != '' and nccl_version.to_int() >= 22809
  assert(has_nccl or not get_option('nccl').enabled(), 'NCCL 2.28.9 or later is needed')
endif
if has_nccl
  rondo_nccl_dep = declare_dependency(dependencies: [rondo_dep, cuda_headers, cudart, nccl])

  # nvcc cannot be given dependencies, so pkg-config says where their headers are.
  nvcc_headers = mpi_prefix == '' ? [] : ['-isystem', mpi_headers]
  pkg_config = find_program('pkg-config', 'pkgconf')
  foreach name : [mpi['package'], 'CLI11', 'eigen3', 'nlohmann_json', 'zlib', 'libpng', 'catch2']
    foreach flag : run_command(pkg_config, '--cflags-only-I', name, check: false).stdout().split()
      nvcc_headers += ['-isystem', flag.substring(2)]
    endforeach
  endforeach

  # That is for the host's code. nvcc always optimizes the GPU's.
  nvcc_optimization = get_option('optimization') in ['plain', '0', 'g'] ? [] : ['-O2']

  # Meson 1.0 knows no C++20 for CUDA, so nvcc makes objects as a generator: use_nvcc.process(FILE).
  use_nvcc = generator(
    nvcc,
    output: '@BASENAME@.o',
    depfile: '@BASENAME@.d',
    arguments: [
      ['-std=c++20', '-x', 'cu', '-arch=' + get_option('gpu_arch'), '-Xcompiler=-fPIC,-Wall,-Wextra'],
      get_option('werror') ? ['-Werror=all-warnings'] : [],
      ['-I' + meson.project_source_root() / 'include', nvcc_headers],
      ['-DMPICH_SKIP_MPICXX', '-DOMPI_SKIP_MPICXX', '@EXTRA_ARGS@'],
      ['-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'],
    ],
  )
endif
summary({'found': has_nccl}, section: 'NCCL', bool_yn: true)

subdir('examples')
subdir('bench')
subdir('tests')
