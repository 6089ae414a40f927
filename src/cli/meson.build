cli_sources = files('bench.c', 'bench_table.c', 'copy.c', 'doctor.c', 'help.c', 'info.c',
                    'main.c', 'operands.c', 'options.c', 'output.c', 'reserve.c', 'why.c')

physbuf = executable('physbuf', cli_sources,
  c_args: strict_args,
  dependencies: physbuf_internal_dep,
  install: true)

install_data('completion.bash', rename: 'physbuf',
  install_dir: get_option('datadir') / 'bash-completion/completions')
