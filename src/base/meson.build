sources += files(
  'error.c',
  'fork.c',
  'json.c',
  'name.c',
  'rows.c',
  'size.c',
  'spec.c',
  'strbuf.c',
  'timestamp.c',
  'users.c',
  'version.c',
)
