sources += files(
  'futex.c',
  'limit.c',
  'mutex.c',
  'workers.c',
)
