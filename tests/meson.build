bash = find_program('bash', required: get_option('tests'))
if not bash.found()
  subdir_done()
endif
criterion = dependency('criterion', required: get_option('tests'))

# Tests include "support/pattern.h" and the like, and may call the library's internals.
test_dep = declare_dependency(
  dependencies: physbuf_internal_dep,
  include_directories: include_directories('.'),
  compile_args: ['-DDATA_DIR="@0@"'.format(meson.current_source_dir() / 'data')])

# Uncached memory for the GPU tests and the benchmark.
have_gpu_tests = have_nvcc and cudart.found() and have_vulkan and have_pic
if have_gpu_tests
  bar_dep = declare_dependency(
    link_with: shared_library('bar', 'support/bar.c', dependencies: test_dep,
                              link_args: '-Wl,--exclude-libs,ALL'),
    dependencies: cudart)
endif

if criterion.found()
  foreach part : ['unit', 'race', 'guest', 'cli', 'recording', 'network', 'fault', 'python',
                  'lifecycle', 'fuzz', 'bench']
    subdir(part)
  endforeach
  subdir('readme')
  if not meson.is_cross_build()
    subdir('install')
    subdir('scripts')
    test('man', bash, args: files('../scripts/check-man'), suite: 'man', priority: 1, timeout: 300)
  endif
  if have_gpu_tests
    subdir('gpu')
  endif
elif meson.is_cross_build()
  # The 32-bit guest has no Criterion, and runs the tests that need none.
  subdir('cli')
  subdir('guest/armhf')
endif
