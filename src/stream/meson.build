subdir('sigmf')

stream_sources = files(
  'player.c',
  'stop.c',
)
