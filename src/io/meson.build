sources += files(
  'bounce_pool.c',
  'file.c',
  'file_transfer.c',
  'request_queue.c',
)
