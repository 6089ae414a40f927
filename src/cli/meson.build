cli_sources = files(run_command('sh', '-c', 'ls *.c', check: true).stdout().split())

physbuf = executable('physbuf', cli_sources,
  c_args: strict_args,
  dependencies: physbuf_internal_dep,
  install: true)
