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

# The first python3 on the path may be an environment that does not see the system's NumPy.
wave_python = disabler()
foreach name : ['python3', '/usr/bin/python3']
  candidate = find_program(name, required: false)
  if candidate.found() and run_command(candidate, '-c', 'import numpy', check: false).returncode() == 0
    wave_python = candidate
    break
  endif
endforeach
if is_disabler(wave_python) and get_option('examples').enabled() and get_option('tests').enabled()
  error('The tests of wave need a python3 with NumPy.')
endif
if libpng.found()
  foreach part : ['wave', 'wave_input']
    test(
      part,
      wave_python,
      args: ['-B', files(part + '_test.py'), launch.full_path(), wave],
      suite: 'examples',
      timeout: 240,
    )
  endforeach
endif
