criterion = dependency('criterion', required: get_option('tests'))

# Tests include "support/pattern.h" and the like, and may call the library's internals.
test_dep = declare_dependency(
  dependencies: physbuf_internal_dep,
  include_directories: include_directories('.'),
  compile_args: ['-DDATA_DIR="@0@"'.format(meson.current_source_dir() / 'data')])

if criterion.found()
  foreach part : ['unit', 'race', 'guest', 'gpu', 'bench', 'fault', 'fuzz']
    if fs.exists(part / 'meson.build')
      subdir(part)
    endif
  endforeach
endif
