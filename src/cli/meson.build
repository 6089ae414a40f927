cli_sources = files(
  'arguments.c',
  'bench_stream.c',
  'bench_table.c',
  'cmd_bench.c',
  'cmd_copy.c',
  'cmd_doctor.c',
  'cmd_info.c',
  'cmd_reserve.c',
  'cmd_why.c',
  'feed_timing.c',
  'help.c',
  'main.c',
  'output.c',
  'reserve_deploy.c',
  'reserve_check.c',
  'reserve_edit.c',
)

physbuf = executable('physbuf', cli_sources,
  c_args: strict_args,
  dependencies: physbuf_internal_dep,
  install: true)

install_data('completion.bash', rename: 'physbuf',
  install_dir: get_option('datadir') / 'bash-completion/completions')
