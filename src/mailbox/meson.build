sources += files(
  'mailbox.c',
)
