cli_sources = files(
  'arguments.c',
  'bench_stream.c',
  'build_features.c',
  'cmd_bench.c',
  'cmd_capture.c',
  'cmd_cat.c',
  'cmd_copy.c',
  'cmd_doctor.c',
  'cmd_info.c',
  'cmd_ls.c',
  'cmd_peek.c',
  'cmd_receive.c',
  'cmd_record.c',
  'cmd_replay.c',
  'cmd_reserve.c',
  'cmd_rm.c',
  'cmd_send.c',
  'cmd_top.c',
  'cmd_verify.c',
  'cmd_why.c',
  'feed_timing.c',
  'main.c',
  'network_options.c',
  'new_ring_options.c',
  'output.c',
  'pump_report.c',
  'reserve_check.c',
  'spec_operand.c',
)

# A line such as NAME(ENOENT), for each error number of the C library.
errno_names = custom_target(output: 'errno_names.inc', capture: true, command: [
  'sh', '-ec', '''macros=$("$@" -E -dM -include errno.h -x c /dev/null)
    echo "$macros" | awk '/^#define E[A-Z0-9]+ [0-9]+$/ { print "NAME(" $2 ")," }' ''',
  'sh', cc.cmd_array()])

physbuf = executable('physbuf', cli_sources, errno_names, stream_sources,
  c_args: strict_args,
  dependencies: [formats_dep, sigmf_dep, physbuf_internal_dep,
                 libzmq.partial_dependency(compile_args: true, includes: true)],
  install: true)

install_data('completion.bash', rename: 'physbuf',
  install_dir: get_option('datadir') / 'bash-completion/completions')
