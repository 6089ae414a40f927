executable('card', 'card.c',
  include_directories: include_directories('../..'),
  dependencies: guest_ram_dep)
executable('example-card', 'example_card.c', dependencies: guest_ram_dep)
executable('stream', 'disk.c', 'overrun.c', 'users.c',
  include_directories: include_directories('../..'),
  dependencies: [guest_dep, physbuf_dep, threads])
