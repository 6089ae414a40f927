subdir('formats')
subdir('network')
subdir('sigmf')
subdir('udp')

stream_sources = files(
  'arrivals.c',
  'bytes.c',
  'changes.c',
  'copy_ahead.c',
  'chardev.c',
  'counter.c',
  'header_compare.c',
  'header_merge.c',
  'new_ring.c',
  'pump_in.c',
  'pump_live.c',
  'pump_out.c',
  'pump_through.c',
  'sample_file.c',
  'stop.c',
  'table.c',
  'tap.c',
  'v4l2.c',
  'v4l2_format.c',
  'verify.c',
  'window.c',
)
stream_sources += network_sources + udp_sources + udp_pure_sources
