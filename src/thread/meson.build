sources += files(
  'futex.c',
  'limit.c',
  'mutex.c',
  'service.c',
  'spawn.c',
  'workers.c',
)
