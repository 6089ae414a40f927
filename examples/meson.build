foreach name : ['ring', 'record']
  test('example-' + name, executable(name, name + '.c', dependencies: [physbuf_dep, threads]),
       suite: 'example', timeout: 60)
endforeach

camera = executable('camera', 'camera.c', dependencies: physbuf_dep)
attach = executable('attach', 'attach.c', dependencies: physbuf_dep)
test('example-camera', find_program('sh'), suite: 'example', timeout: 60,
     args: ['-c', '"$0" camera-$$ 1 & "$1" camera-$$ | grep "^196 spans of ru16_le, and 2457600 " && wait $!',
            camera, attach])

# These need a card, so the guests run them.
foreach name : ['scatter_gather', 'vfio']
  executable(name, name + '.c', dependencies: physbuf_dep)
endforeach

example = executable('acquire', 'acquire.c', c_args: cudart.found() ? '-DWITH_CUDA' : [],
                     dependencies: [physbuf_dep, cudart])
test('example-acquire', example, suite: 'example', timeout: 60)
if cudart.found()
  test('example-acquire-host', example, suite: 'gpu', timeout: 60)
  test('example-acquire-gpu', example, args: 'gpu:16M', suite: 'gpu', timeout: 60)
endif

if add_languages('cpp', native: false, required: false)
  example = executable('pmr_vector', 'pmr_vector.cpp', dependencies: physbuf_dep,
                       override_options: 'cpp_std=c++17')
  test('example-pmr-vector', example, suite: have_cuda ? ['example', 'gpu'] : 'example', timeout: 60)
endif

mpi = dependency('mpi', language: 'c', include_type: 'system', required: false)
if mpi.found()
  example = executable('mpi', 'mpi.c', dependencies: [physbuf_dep, mpi])
  # Found on the PATH when the test runs, which may be on another machine.
  two_ranks = ['OMPI_ALLOW_RUN_AS_ROOT=1', 'OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1',
               'OMPI_MCA_rmaps_base_oversubscribe=1', 'OMPI_MCA_plm_rsh_agent=false',
               'PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe',
               'mpirun', '-n', '2', example]
  test('example-mpi', find_program('env'), args: two_ranks, suite: 'example', timeout: 60)
  if have_cuda
    test('example-mpi-gpu', find_program('env'), args: two_ranks + 'gpu:64M', suite: 'gpu',
         timeout: 60)
  endif
endif

if have_nvcc and cudart.found()
  # The PTX of this family also runs on every later one.
  compile = [nvcc, '-c', '-x', 'cu', '-O2', '-arch=sm_75', '-Xcompiler=-fPIC,-Wall,-Wextra',
             get_option('werror') ? '-Werror=all-warnings' : [],
             '-I', meson.project_source_root() / 'include', '-MD', '-MF', '@DEPFILE@',
             '@INPUT@', '-o', '@OUTPUT@']
  foreach name : ['mailbox', 'pipeline', 'resident']
    object = custom_target(input: name + '.cu', output: name + '.o', depfile: name + '.d',
                           command: compile)
    example = executable(name, object, dependencies: [physbuf_dep, cudart], link_language: 'c')
    test('example-' + name, example, suite: 'gpu', timeout: 60)
    if name == 'mailbox' and have_vulkan
      test('example-mailbox-mapped', example, args: 'gpu:4K,mapped', suite: 'gpu', timeout: 60)
    endif
  endforeach

  object = custom_target(input: 'card_to_gpu.c', output: 'card_to_gpu.o', depfile: 'card_to_gpu.d',
                         command: compile)
  card_to_gpu = executable('card_to_gpu', object, dependencies: [physbuf_dep, cudart, threads],
                           link_language: 'c')
  foreach route, spec : {'registered': '1G,cuda=on', 'staged': '1G,cuda=off'}
    test('example-card-to-gpu-' + route, find_program('sh'), suite: 'gpu', timeout: 60,
         args: ['-c', '"$0" "$1" | grep "the GPU read [1-9].* all right"', card_to_gpu, spec])
  endforeach
else
  card_to_gpu = executable('card_to_gpu', 'card_to_gpu.c', dependencies: [physbuf_dep, threads])
endif
test('example-card-to-gpu', card_to_gpu, args: ['-b', '0.2', '-t', '1', '64M'], suite: 'example',
     timeout: 60)
