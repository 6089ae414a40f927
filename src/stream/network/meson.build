# These make no system call, so the tests and the fuzz targets link them too.
network_pure_sources = files('decoder.c', 'protocol.c')

network_sources = files('no_zmq.c')
if libzmq.found()
  network_sources = network_pure_sources + files(
    'admission.c',
    'dispatch.c',
    'key.c',
    'libzmq.c',
    'load.c',
    'peers.c',
    'receiver.c',
    'send_batch.c',
    'sender.c',
    'session.c',
  )
endif
