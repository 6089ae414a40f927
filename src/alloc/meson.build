sources += files(
  'deferred.c',
  'heap.c',
  'pool.c',
  'tlsf.c',
)
