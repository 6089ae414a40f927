sources += files(
  'file.c',
  'file_transfer.c',
  'request_queue.c',
)
