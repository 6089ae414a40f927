pmem = dependency('libpmem', required: false)
if pmem.found()
  # Against the shared library, as an application would be.
  executable('copy', 'main.c', 'measure.c', 'host.c', have_gpu_tests ? 'gpu.c' : [],
    c_args: '-DWITH_GPU=@0@'.format(have_gpu_tests.to_int()),
    include_directories: [internal_include, include_directories('..')],
    dependencies: [physbuf_dep, pmem, have_gpu_tests ? bar_dep : []])
endif

volk = dependency('volk', required: false, include_type: 'system')
executable('convert', 'convert.c', 'measure.c', c_args: '-DWITH_VOLK=@0@'.format(volk.found().to_int()),
           include_directories: [internal_include, include_directories('..')],
           dependencies: [physbuf_dep, volk])

executable('record', 'record.c', dependencies: test_dep)
executable('cat', 'cat.c', dependencies: test_dep)
executable('commands', 'commands.c', dependencies: test_dep)
executable('file_formats', 'file_formats.c', dependencies: test_dep)
fs.copyfile('capture.sh')
executable('verify', 'verify.c', dependencies: test_dep)
executable('track', 'track.c', include_directories: internal_include,
           dependencies: [physbuf_dep, threads])
executable('udp', 'udp.c', dependencies: test_dep)
if libzmq.found()
  executable('network', 'network.c', dependencies: [test_dep, libzmq])
endif
executable('ring', 'ring.c', dependencies: [physbuf_dep, threads])

if have_gpu_tests
  executable('convert_gpu', 'convert_gpu.c', 'measure.c', include_directories: internal_include,
             dependencies: physbuf_dep)
  executable('feed', 'feed.c', '../../src/cli/feed_timing.c', include_directories: internal_include,
             dependencies: [physbuf_dep, cudart, threads])
endif

executable('heap', 'heap.c', c_args: '-DWITH_GPU=@0@'.format(have_gpu_tests.to_int()),
  include_directories: [internal_include, include_directories('..')],
  dependencies: [physbuf_dep, cc.find_library('m'), have_gpu_tests ? cudart : []])
