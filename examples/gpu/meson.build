# The examples that have --device, built again by nvcc. See ../common/device.hpp.
if not has_nccl or not examples_found
  subdir_done()
endif

if libpng.found()
  # With a fused multiply-add, a GPU's bits would differ from the CPU's.
  wave_gpu = executable(
    'wave_gpu',
    use_nvcc.process(
      '../wave.cpp',
      extra_args: ['-DEXAMPLES_GPU', '-fmad=false', '-Xcompiler=-ffp-contract=off'],
    ),
    dependencies: [examples_dep, libpng, rondo_mpi_dep, rondo_nccl_dep],
    link_language: 'cpp',
  )
endif
