sources += files(
  'datatype.c',
  'header.c',
)
