sources += files(
  'address.c',
  'alias.c',
  'buffer.c',
  'event.c',
  'export.c',
  'query.c',
  'registration.c',
  'registry.c',
  'sync.c',
  'validate.c',
  'vfio.c',
)
