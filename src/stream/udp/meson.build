udp_sources = files('udp_socket.c')

# These make no system call, so the unit tests and the fuzz targets link them too.
udp_pure_sources = files('sequencer.c', 'udp_spec.c')
