sources += files(
  'feed.c',
  'feed_slots.c',
  'monitor.c',
  'resident.c',
)
