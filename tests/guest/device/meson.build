executable('device', 'calls.c', '../pages/common.c',
  include_directories: include_directories('../..'),
  export_dynamic: true, # for its munmap()
  dependencies: [guest_dep, physbuf_dep])
executable('hda-writer', 'hda-writer.c', dependencies: physbuf_dep)
executable('hda-await', 'hda-await.c', include_directories: guest_include, dependencies: physbuf_dep)
