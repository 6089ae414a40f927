cli_sources = files(run_command('sh', '-c', 'ls *.c', check: true).stdout().split())

physbuf = executable('physbuf', cli_sources,
  c_args: strict_args,
  dependencies: physbuf_internal_dep,
  install: true)

install_data('completion.bash', rename: 'physbuf',
  install_dir: get_option('datadir') / 'bash-completion/completions')
