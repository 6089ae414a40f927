executable('files', 'cache.c', 'dax.c', 'devices.c', 'dmaheap.c', 'exporters.c', 'lookup.c',
  'regular.c', dependencies: [test_dep, guest_dep])
