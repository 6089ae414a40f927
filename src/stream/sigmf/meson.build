json_sources = json_c.found() ? files('header_reader.c', 'json_reader.c') : []

# A library, so that the fuzz targets can link it too.
sigmf_dep = declare_dependency(link_with: static_library('sigmf',
  'archive_index.c',
  'data_writer.c',
  'fields.c',
  'frame_file.c',
  'meta_reader.c',
  'meta_writer.c',
  'playback.c',
  'recorder.c',
  json_sources,
  c_args: strict_args,
  dependencies: [physbuf_internal_dep, json_c,
                 libarchive.partial_dependency(compile_args: true, includes: true)]))
