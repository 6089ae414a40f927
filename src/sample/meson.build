sources += files(
  'converter.c',
  'datatype.c',
  'header.c',
  'lines.c',
  'unpack/unpack.c',
  'unpack/unpack_avx2.c',
  'unpack/unpack_avx512.c',
  'unpack/unpack_gpu.c',
  'unpack/unpack_neon.c',
  'unpack/unpack_portable.c',
)
kernels += files('unpack/unpack_kernel.cu')
