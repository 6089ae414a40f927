sources += files(
  'futex.c',
  'limit.c',
  'mutex.c',
  'spawn.c',
  'workers.c',
)
