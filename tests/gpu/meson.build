gpu_kernels = custom_target(input: 'kernels.cu', output: 'kernels.o', depend_files: 'kernels.h',
  command: [nvcc, '-c', '-arch=sm_75', '-Xcompiler', '-fPIC', '@INPUT@', '-o', '@OUTPUT@'])
gpu_support = static_library('gpu-support', 'memory.c', gpu_kernels,
  dependencies: [test_dep, criterion, bar_dep])

foreach part : ['application', 'background', 'convert', 'copy', 'doctor', 'event', 'explain', 'graph',
                'handle', 'heap', 'mapped', 'sources', 'stream']
  name = 'gpu-' + part
  test(name, executable(name, part + '.c', link_with: gpu_support,
                        dependencies: [test_dep, criterion, bar_dep]),
       args: '--jobs=1', suite: 'gpu', is_parallel: false, timeout: 300)
endforeach

if libzmq.found()
  test('gpu-network', executable('gpu-network', 'network.c',
                                 dependencies: [test_dep, criterion, cudart]),
       env: {'PHYSBUF': physbuf.full_path()}, depends: physbuf, suite: 'gpu', is_parallel: false,
       timeout: 300)
endif

subdir('stream')
