# The arm64 guest has neither jq nor a terminal.
if meson.is_cross_build()
  subdir_done()
endif

test('command', find_program('bash'), args: [files('command.sh'), physbuf], depends: physbuf,
     suite: 'unit', timeout: 300)

test('real-parsers', executable('real-parsers', 'real_parsers.c', dependencies: [test_dep, criterion]),
     suite: 'unit', timeout: 300)
