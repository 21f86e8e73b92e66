test('setup', find_program('setup_test.sh'), suite: 'examples', timeout: 60)

if not examples_found
  subdir_done()
endif

examples_test = executable(
  'examples_test',
  'idx_test.cpp',
  'train_mlp_test.cpp',
  'training_test.cpp',
  cpp_args: [
    '-DLAUNCH_PATH="@0@"'.format(launch.full_path()),
    '-DTRAIN_MLP_PATH="@0@"'.format(train_mlp.full_path()),
  ],
  dependencies: [catch_dep, catch_main_dep, examples_dep, rondo_dep],
  # The data is tiny, and optimizing Eigen and JSON would take far longer than running them.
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
  error('The tests of the solvers need a python3 with NumPy: install python3-numpy.')
endif
solver_tests = {
  'heat': [heat, 'heat_test.py', 'Heat'],
  'heat_restart': [heat, 'heat_checkpoint_test.py', 'Restart'],
  'heat_refusals': [heat, 'heat_checkpoint_test.py', 'Refusals'],
  'heat_interruptions': [heat, 'heat_checkpoint_test.py', 'Interruptions'],
  'poisson': [poisson, 'poisson_test.py', 'Poisson'],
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
