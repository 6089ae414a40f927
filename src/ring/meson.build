sources += files(
  'control.c',
  'control_file.c',
  'feed.c',
  'mirror.c',
  'notifier.c',
  'reader.c',
  'ring.c',
  'wait.c',
  'writer.c',
)
