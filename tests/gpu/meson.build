gpu_kernels = custom_target(input: 'kernels.cu', output: 'kernels.o', depend_files: 'kernels.h',
  command: [nvcc, '-c', '-arch=sm_75', '-Xcompiler', '-fPIC', '@INPUT@', '-o', '@OUTPUT@'])
gpu_support = static_library('gpu-support', 'memory.c', gpu_kernels,
  dependencies: [test_dep, criterion, bar_dep])

foreach source : run_command('sh', '-c', 'ls *.c | grep -v ^memory.c', check: true).stdout().split()
  name = 'gpu-' + fs.stem(source)
  test(name, executable(name, source, link_with: gpu_support, dependencies: [test_dep, criterion, bar_dep]),
       args: '--jobs=1', suite: 'gpu', is_parallel: false, timeout: 300)
endforeach

if fs.exists('stream/meson.build')
  subdir('stream')
endif
