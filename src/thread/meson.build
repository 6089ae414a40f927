sources += files(
  'futex.c',
  'limit.c',
  'workers.c',
)
