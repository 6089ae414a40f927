sources += files('gather.c', 'stream_event.c', 'warm_up.c')
kernels += files('gather_kernel.cu')
if have_cuda
  sources += files('context.c', 'driver.c', 'launch.c', 'link_map.c', 'memory.c', 'pointer.c',
                   'result.c', 'scratch.c', 'stream.c')
else
  sources += files('absent.c')
endif
