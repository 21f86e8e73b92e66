# Finds a Boost.MPI, and checks that it was built for the MPI.

boost_prefix = get_option('boost_prefix')
boost_wanted = get_option('boost_mpi')
boost_parts = []
if boost_prefix == ''
  foreach name : ['boost_mpi', 'boost_serialization']
    boost_parts += meson.get_compiler('cpp').find_library(name, required: boost_wanted)
  endforeach
  has_boost_mpi = boost_parts[0].found() and boost_parts[1].found()
else
  # Only Boost comes from there: its libraries go by their paths, and its headers after the MPI's.
  boost_parts += declare_dependency(
    compile_args: ['-isystem' + boost_prefix / 'include'],
    link_args: [
      boost_prefix / 'lib' / 'libboost_mpi.so',
      boost_prefix / 'lib' / 'libboost_serialization.so',
      '-Wl,--allow-shlib-undefined,-rpath,' + boost_prefix / 'lib',
    ],
  )
  has_boost_mpi = not boost_wanted.disabled()
endif

if has_boost_mpi
  has_boost_mpi = meson.get_compiler('cpp').links(
    files('probe.cpp'),
    args: without_mpi_cxx,
    dependencies: [mpi_dep, boost_parts],
    name: f'Boost.MPI with @mpi_name@',
  )
  assert(
    has_boost_mpi or not boost_wanted.enabled(),
    f'Boost.MPI does not link with @mpi_name@: it was built for another MPI. Change -Dmpi, or name another Boost in -Dboost_prefix',
  )
endif
summary({'found': has_boost_mpi}, section: 'Boost.MPI', bool_yn: true)
