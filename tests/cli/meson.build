device = executable('device', 'device.c', dependencies: test_dep)

# The arm64 guest has neither jq nor a terminal. The 32-bit guest's scenario starts these itself.
if meson.is_cross_build()
  subdir_done()
endif

test('command', find_program('bash'), args: [files('command.sh'), physbuf], depends: physbuf,
     suite: 'unit', timeout: 300)

test('completion', find_program('bash'), args: [files('completion.sh'), physbuf], depends: physbuf,
     suite: 'unit', timeout: 300)

test('dlopen-notes', find_program('bash'), args: [files('dlopen_notes.sh'), physbuf, libphysbuf],
     depends: [physbuf, libphysbuf], suite: 'unit', timeout: 300)

test('real-parsers', executable('real-parsers', 'real_parsers.c', dependencies: [test_dep, criterion]),
     suite: 'unit', timeout: 300)

test('capture', find_program('bash'), args: [files('capture.sh'), physbuf, device],
     depends: [physbuf, device], suite: 'unit', timeout: 300)

test('cat', find_program('bash'), args: [files('cat.sh'), physbuf, device],
     depends: [physbuf, device], suite: 'unit', timeout: 300)

test('inspect', find_program('bash'), args: [files('inspect.sh'), physbuf, device],
     depends: [physbuf, device], suite: 'unit', timeout: 300)

test('verifier', executable('verifier', 'verifier.c', '../../src/stream/verify.c',
                            dependencies: [test_dep, criterion]),
     suite: 'unit', timeout: 300)

packets = executable('packets', 'packets.c', udp_pure_sources, dependencies: test_dep)
test('udp', find_program('bash'), args: [files('udp.sh'), physbuf, device],
     depends: [physbuf, device, packets], suite: 'unit', timeout: 300)

test('streams', find_program('bash'), args: [files('streams.sh'), physbuf, device],
     depends: [physbuf, device], suite: 'unit', timeout: 600)
