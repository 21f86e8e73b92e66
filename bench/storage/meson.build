# For CRC-32C.
isal = dependency('libisal', include_type: 'system', required: false, disabler: true)

rondo_storage_bench = executable(
  'rondo-storage-bench',
  'storage_bench.cpp',
  dependencies: [bench_dep, isal],
)
