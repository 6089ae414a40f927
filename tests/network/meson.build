if not libzmq.found() or meson.is_cross_build()
  subdir_done()
endif

peer = executable('peer', 'peer.c', '../../src/stream/network/protocol.c',
                  dependencies: [test_dep, libzmq])

test('loopback', bash, args: [files('loopback.sh'), physbuf, device, peer],
     depends: [physbuf, device, peer], suite: 'unit', timeout: 600)

# It mostly sleeps, so it starts first.
test('links', bash, args: [files('links.sh'), physbuf, device, peer],
     depends: [physbuf, device, peer], suite: 'network', priority: 2, timeout: 300)
