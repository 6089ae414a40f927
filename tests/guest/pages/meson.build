executable('pages', 'common.c', 'dma.c', 'extents.c', 'huge.c', 'named.c', 'numa.c', 'realtime.c',
  include_directories: include_directories('../..'),
  dependencies: [guest_dep, physbuf_dep, threads])
