# Thousands of processes would take minutes under emulation, and none of this depends on the CPU.
if meson.is_cross_build()
  subdir_done()
endif

# The Python tests load this driver too, and need no libseccomp.
if have_cuda
  mock_driver = shared_library('cuda', 'driver/context.c', 'driver/memory.c', 'driver/queue.c',
    include_directories: [public_include, internal_include], dependencies: [cuda_headers, threads],
    link_args: '-Wl,-Bsymbolic', soversion: 1)
endif

seccomp = dependency('libseccomp', required: get_option('tests'))
if not seccomp.found()
  subdir_done()
endif

sandboxed = executable('sandboxed', 'sandboxed.c', 'sandbox.c', dependencies: [test_dep, seccomp])

test('sandbox', find_program('bash'), args: [files('sandbox.sh'), sandboxed, physbuf],
     depends: [sandboxed, physbuf], suite: 'unit', timeout: 300)

wrappers = files('inject.c', 'holdings.c', 'conduct.c')
fault_sources = wrappers + files('sweep.c', 'sandbox.c', 'heap.c', 'host.c', 'process.c', 'stream.c')
fault_needs = [libphysbuf]

# An RPATH, unlike a RUNPATH, comes before LD_LIBRARY_PATH and holds for a sanitizer's dlopen().
fault_link_args = ['-Wl,--disable-new-dtags,-rpath,$ORIGIN']
fault_link_args += run_command('sed', '-nE', 's/^WRAP[A-Z_]*[(]([a-z0-9_]+),.*/-Wl,--wrap=\\1/p',
                               wrappers, check: true).stdout().split()

if have_cuda
  fault_sources += files('application.c', 'capture.c', 'convert.c', 'event.c', 'failures.c',
                         'feed.c', 'gpu.c', 'machines.c', 'registration.c', 'resident.c')
  fault_needs += mock_driver
endif
if have_vulkan
  fault_sources += files('mapped.c')
  fault_needs += shared_library('vulkan', 'driver/vulkan.c', link_with: mock_driver,
    include_directories: [public_include, internal_include], dependencies: cuda_headers,
    link_args: '-Wl,-Bsymbolic', soversion: 1)
endif

fault = executable('fault', fault_sources,
  c_args: get_option('default_library') == 'static' ? [] :
          '-DSHARED_LIBRARY="@0@"'.format(libphysbuf.full_path()),
  link_args: fault_link_args,
  dependencies: [test_dep, criterion, seccomp, cuda_headers])
test('fault', fault, depends: fault_needs, suite: 'unit', timeout: 900)

# Guest scenarios run this one.
executable('fault-guest', wrappers, 'sweep.c', 'sandbox.c', 'privileged.c',
  link_args: fault_link_args,
  dependencies: [test_dep, criterion, seccomp, cuda_headers])
