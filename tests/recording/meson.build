if not json_c.found() or meson.is_cross_build()
  subdir_done()
endif

test('recording', executable('recording', 'round_trip.c', 'sink.c', stream_sources,
                             dependencies: [formats_dep, sigmf_dep, test_dep, criterion]),
     env: {'PHYSBUF': physbuf.full_path()}, depends: physbuf, suite: 'unit', timeout: 600)

test('recording-parts', find_program('bash'), args: [files('parts.sh'), physbuf, device],
     depends: [physbuf, device], suite: 'unit', timeout: 600)

test('replay-updates', executable('replay-updates', 'replay_updates.c', dependencies: [test_dep, criterion]),
     env: {'PHYSBUF': physbuf.full_path()}, depends: physbuf, suite: 'unit', timeout: 600)

test('recording-contents', find_program('bash'), args: [files('contents.sh'), physbuf, device],
     depends: [physbuf, device], suite: 'unit', timeout: 600)
