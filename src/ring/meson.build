sources += files(
  'control.c',
  'control_file.c',
  'feed.c',
  'feed_slots.c',
  'mirror.c',
  'notifier.c',
  'reader.c',
  'ring.c',
  'wait.c',
  'writer.c',
)
