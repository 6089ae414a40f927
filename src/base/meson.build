sources += files(
  'error.c',
  'fork.c',
  'json.c',
  'name.c',
  'rows.c',
  'size.c',
  'spec.c',
  'strbuf.c',
  'version.c',
)
