test('setup', find_program('setup_test.sh'), suite: 'examples', timeout: 60)

if not examples_found
  subdir_done()
endif

examples_test = executable(
  'examples_test',
  'cnn_test.cpp',
  'idx_test.cpp',
  'train_mlp_test.cpp',
  'training_test.cpp',
  cpp_args: [
    '-DLAUNCH_PATH="@0@"'.format(launch.full_path()),
    '-DTRAIN_MLP_PATH="@0@"'.format(train_mlp.full_path()),
  ],
  dependencies: [catch_dep, catch_main_dep, trainers_dep, rondo_dep],
  # The data is tiny, and optimizing the layers and JSON would take far longer than running them.
  override_options: ['optimization=0'],
)

foreach part : ['idx', 'training']
  test(part, examples_test, args: f'[@part@]', suite: 'examples', timeout: 60)
endforeach

# The first python3 on the path is often a virtual environment's, which lacks the system's NumPy.
numpy_python = disabler()
foreach name : ['python3', '/usr/bin/python3']
  candidate = import('python').find_installation(name, modules: ['numpy'], required: false)
  if candidate.found()
    numpy_python = candidate
    break
  endif
endforeach
if is_disabler(numpy_python) and get_option('tests').enabled()
  error('The tests of the examples need a python3 with NumPy: install python3-numpy.')
endif
solver_tests = {
  'heat': [heat, 'heat_test.py', 'Heat'],
  'heat_restart': [heat, 'heat_checkpoint_test.py', 'Restart'],
  'heat_refusals': [heat, 'heat_checkpoint_test.py', 'Refusals'],
  'heat_interruptions': [heat, 'heat_checkpoint_test.py', 'Interruptions'],
  'poisson': [poisson, 'poisson_test.py', 'Poisson'],
  'train_cnn': [train_cnn, 'train_cnn_test.py', 'Training'],
  'train_mlp_options': [train_mlp, 'train_mlp_test.py', 'Options'],
  'train_mlp_partitions': [train_mlp, 'train_mlp_test.py', 'Partitions'],
  'train_mlp_checkpoints': [train_mlp, 'train_mlp_test.py', 'Checkpoints'],
}
foreach name, parts : solver_tests
  solver = parts[0]
  test(
    name,
    numpy_python,
    args: ['-B', files(parts[1]), parts[2]],
    env: {'LAUNCH_PATH': launch.full_path(), 'SOLVER_PATH': solver.full_path()},
    depends: solver,
    suite: 'examples',
    timeout: 240,
  )
endforeach

test(
  'train_mlp',
  examples_test,
  args: '[train_mlp]',
  depends: train_mlp,
  suite: 'examples',
  timeout: 240,
)
test(
  'train_mlp_fashion_mnist',
  examples_test,
  args: '[fashion]',
  depends: train_mlp,
  suite: 'slow',
  timeout: 240,
  is_parallel: false,
)
test(
  'train_cnn_fashion_mnist',
  numpy_python,
  args: ['-B', files('train_cnn_test.py'), 'FashionMnist'],
  env: {'LAUNCH_PATH': launch.full_path(), 'SOLVER_PATH': train_cnn.full_path()},
  depends: train_cnn,
  suite: 'slow',
  timeout: 660,
  is_parallel: false,
)

# One test of --device gpu, on the stand-in and on real GPUs: the program to start, what it needs
# beside it, and the suite.
gpu_trainers = {}
if standin_blas_dep.found()
  train_mlp_standin = executable(
    'train_mlp_standin',
    '../../examples/train_mlp.cpp',
    cpp_args: '-DEXAMPLES_GPU',
    dependencies: [examples_dep, rondo_mpi_dep, standin_blas_dep],
    override_options: ['optimization=0'],
  )
  gpu_trainers += {'train_mlp_standin': [train_mlp_standin, [train_mlp_standin], 'examples']}
endif
if cublas.found()
  gpu_trainers += {'train_mlp_gpu': [train_mlp, [train_mlp_gpu], 'gpu']}
endif
foreach name, parts : gpu_trainers
  trainer = parts[0]
  test(
    name,
    numpy_python,
    args: ['-B', files('train_gpu_test.py')],
    env: {
      'LAUNCH_PATH': launch.full_path(),
      'SOLVER_PATH': trainer.full_path(),
      'CPU_TRAINER_PATH': train_mlp.full_path(),
    },
    depends: parts[1] + train_mlp,
    suite: parts[2],
    timeout: 480,
  )
endforeach

if libpng.found()
  foreach part : ['wave', 'wave_input']
    test(
      part,
      numpy_python,
      args: ['-B', files(part + '_test.py'), launch.full_path(), wave],
      suite: 'examples',
      timeout: 240,
    )
  endforeach
endif
