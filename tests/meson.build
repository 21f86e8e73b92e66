catch2 = dependency('catch2', required: get_option('tests'), include_type: 'system')
if not catch2.found()
  subdir_done()
endif

catch_dep = declare_dependency(
  compile_args: '-DTESTS_CATCH_VERSION=' + catch2.version().split('.')[0],
  include_directories: '.',
  dependencies: [catch2, dependency('threads')],
)
session = static_library(
  'session',
  'support/session.cpp',
  dependencies: catch_dep,
  override_options: 'optimization=0',
)
catch_main_dep = declare_dependency(
  link_with: session,
  sources: files('support/main.cpp'),
  dependencies: catch_dep,
)

subdir('examples')
