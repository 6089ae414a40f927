# A library, so that the fuzz targets can link it too.
formats_dep = declare_dependency(link_with: static_library('formats',
  'dada.c',
  'detect.c',
  'npy.c',
  'wav.c',
  'wav_chunks.c',
  c_args: strict_args,
  dependencies: [physbuf_internal_dep,
                 sndfile.partial_dependency(compile_args: true, includes: true)]))
