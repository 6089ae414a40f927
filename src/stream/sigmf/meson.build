archive_sources = libarchive.found() ? files('archive_index.c', 'archive_reader.c') : []
json_sources = json_c.found() ? files('header_reader.c', 'json_reader.c', 'update_reader.c') : []

# A library, so that the fuzz targets can link it too.
sigmf_dep = declare_dependency(link_with: static_library('sigmf',
  '../time_base.c',
  'data_writer.c',
  'fields.c',
  'frame_file.c',
  'meta_reader.c',
  'meta_writer.c',
  'playback.c',
  'playback_files.c',
  'read_ahead.c',
  'recorder.c',
  'update_player.c',
  archive_sources,
  'segment_writer.c',
  json_sources,
  c_args: strict_args,
  dependencies: [physbuf_internal_dep, json_c,
                 libarchive.partial_dependency(compile_args: true, includes: true)]))
