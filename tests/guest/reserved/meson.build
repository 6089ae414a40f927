executable('reserved', 'access.c', 'layouts.c', 'locks.c', 'mapping.c', 'node.c', 'rejected.c',
           dependencies: [test_dep, guest_dep])
executable('size-of', 'size-of.c', dependencies: test_dep)
