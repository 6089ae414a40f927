subdir('sigmf')

stream_sources = files(
  'new_ring.c',
  'pump_in.c',
  'pump_out.c',
  'raw.c',
  'stop.c',
  'table.c',
)
