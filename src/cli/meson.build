cli_sources = files(
  'arguments.c',
  'bench_stream.c',
  'bench_table.c',
  'build_features.c',
  'cmd_bench.c',
  'cmd_copy.c',
  'cmd_doctor.c',
  'cmd_info.c',
  'cmd_ls.c',
  'cmd_record.c',
  'cmd_replay.c',
  'cmd_reserve.c',
  'cmd_rm.c',
  'cmd_top.c',
  'cmd_why.c',
  'feed_timing.c',
  'help.c',
  'main.c',
  'output.c',
  'player.c',
  'reserve_deploy.c',
  'reserve_check.c',
  'reserve_edit.c',
  'ring_list.c',
  'spec_operand.c',
  'stop.c',
)

# A library, so that the fuzz targets can link it too.
sigmf_dep = declare_dependency(link_with: static_library('sigmf',
  'sigmf/archive_index.c',
  'sigmf/data_writer.c',
  'sigmf/frame_file.c',
  'sigmf/meta_reader.c',
  'sigmf/meta_writer.c',
  'sigmf/playback.c',
  'sigmf/recorder.c',
  c_args: strict_args,
  dependencies: [physbuf_internal_dep, json_c,
                 libarchive.partial_dependency(compile_args: true, includes: true)]))

physbuf = executable('physbuf', cli_sources,
  c_args: strict_args,
  dependencies: [sigmf_dep, physbuf_internal_dep],
  install: true)

install_data('completion.bash', rename: 'physbuf',
  install_dir: get_option('datadir') / 'bash-completion/completions')
