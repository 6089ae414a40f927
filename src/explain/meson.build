sources += files(
  'check_cache.c',
  'check_gpu.c',
  'check_host.c',
  'describe.c',
  'estimate.c',
  'explain.c',
  'facts.c',
  'link.c',
  'machine_facts.c',
  'process.c',
  'report.c',
)
