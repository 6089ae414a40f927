sources += files(
  'feed.c',
  'monitor.c',
  'resident.c',
  'slots.c',
  'write.c',
)
