sources += files(
  'heap.c',
  'pool.c',
  'stream_event.c',
  'tlsf.c',
)
