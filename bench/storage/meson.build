# For CRC-32C.
isal = dependency('libisal', include_type: 'system', required: get_option('bench'))
if not isal.found()
  subdir_done()
endif

rondo_storage_bench = executable(
  'rondo-storage-bench',
  'storage_bench.cpp',
  dependencies: [bench_dep, isal],
)
