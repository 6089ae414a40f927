project('acquire', 'c')

executable('acquire', 'acquire.c', dependencies: [dependency('physbuf'), dependency('threads')])
