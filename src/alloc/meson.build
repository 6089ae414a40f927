sources += files(
  'pool.c',
  'stream_event.c',
)
