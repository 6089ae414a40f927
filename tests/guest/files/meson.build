executable('files', 'cache.c', 'dax.c', 'devices.c', 'regular.c', dependencies: [test_dep, guest_dep])
