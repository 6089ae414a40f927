stream_nvcc = [nvcc, '-c', '-O2', '-arch=sm_75', '-Xcompiler=-fPIC,-Wall,-Wextra',
               get_option('werror') ? '-Werror=all-warnings' : [],
               '-I', meson.project_source_root() / 'include',
               '-I', meson.project_source_root() / 'tests',
               '-MD', '-MF', '@DEPFILE@', '@INPUT@', '-o', '@OUTPUT@']
resident = custom_target(input: 'resident.cu', output: 'resident.o', depfile: 'resident.d',
  command: stream_nvcc)

foreach part : ['feed', 'mailbox', 'reader', 'merging', 'write']
  name = 'gpu-' + part
  test(name, executable(name, part + '.c', resident, link_with: gpu_support,
                        dependencies: [test_dep, criterion, bar_dep]),
       args: '--jobs=1', suite: 'gpu', is_parallel: false, timeout: 300)
endforeach

foreach part : ['latency', 'stream', 'write']
  executable('bench-' + part, resident,
    custom_target(input: '../../bench' / part + '.cu', output: 'bench-' + part + '.o',
                  depfile: 'bench-' + part + '.d', command: stream_nvcc),
    dependencies: [physbuf_dep, cudart], link_language: 'c')
endforeach
