sources += files('stream_event.c', 'warm_up.c')
if have_cuda
  sources += files('context.c', 'driver.c', 'gather.c', 'link_map.c', 'memory.c', 'pointer.c',
                   'result.c', 'stream.c')
else
  sources += files('absent.c')
endif

if have_nvcc
  # Machine code for every family that the toolkit knows, and PTX for later ones. Jetson GPUs
  # cannot run their family's machine code, so they need PTX of an earlier version too.
  gather_fatbin = custom_target(input: 'gather_kernel.cu', output: 'gather.fatbin',
    command: [nvcc, '--fatbin', '-arch=all-major', '-gencode=arch=compute_75,code=compute_75',
              '-Wno-deprecated-gpu-targets', '@INPUT@', '-o', '@OUTPUT@'])
  sources += custom_target(input: gather_fatbin, output: 'gather_image.h', capture: true,
    command: [bin2c, '--static', '--const', '--type', 'longlong', '--padd', '0',
              '--name', 'gather_image', '@INPUT@'])
endif
