test(
  'simulated hosts',
  find_program('run'),
  args: meson.current_build_dir(),
  suite: 'simulated',
  timeout: 600,
)
