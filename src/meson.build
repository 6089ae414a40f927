config = configuration_data()
config.set_quoted('PB_VERSION', meson.project_version())
config.set10('PB_HAVE_CUDA', have_cuda)
config.set10('PB_HAVE_GATHER', have_nvcc)
config.set10('PB_HAVE_VULKAN', have_vulkan)
config.set10('PB_HAVE_URING', uring.found())
config.set10('PB_HAVE_HUGETLBFS', hugetlbfs.found())
config.set10('PB_HAVE_JSON_C', json_c.found())
config.set10('PB_HAVE_ARCHIVE', libarchive.found())
config.set10('PB_HAVE_SNDFILE', sndfile.found())
config.set10('PB_HAVE_ZMQ', libzmq.found())
configure_file(output: 'config.h', configuration: config)

internal_args = ['-include', meson.current_build_dir() / 'config.h']
internal_include = include_directories('.')
library_deps = [threads, dependency('dl'), uring]

sources = []
kernels = []
foreach layer : ['base', 'system', 'thread', 'cuda', 'source', 'buffer', 'device', 'sample', 'copy',
                 'explain', 'alloc', 'io', 'mailbox', 'ring', 'feed', 'setup']
  subdir(layer)
endforeach

# Machine code for every family that the toolkit knows, and PTX for later ones. Jetson GPUs cannot
# run their family's machine code, so they need PTX of an earlier version too.
foreach kernel : have_nvcc ? kernels : []
  fatbin = custom_target(input: kernel, output: '@BASENAME@.fatbin', depfile: '@BASENAME@.d',
    command: [nvcc, '--fatbin', '-arch=all-major', '-gencode=arch=compute_75,code=compute_75',
              '-Wno-deprecated-gpu-targets', '-I', meson.current_source_dir(),
              '-I', meson.project_source_root() / 'include', '-MD', '-MF', '@DEPFILE@',
              '@INPUT@', '-o', '@OUTPUT@'])
  sources += custom_target(input: fatbin, output: '@BASENAME@.h', capture: true,
    command: [bin2c, '--static', '--const', '--type', 'longlong', '--padd', '0',
              '--name', 'kernel_image', '@INPUT@'])
endforeach

libphysbuf = library('physbuf', sources,
  c_args: [internal_args, strict_args],
  include_directories: [public_include, internal_include],
  dependencies: [library_deps, cuda_headers],
  gnu_symbol_visibility: 'hidden',
  # Workers and fork handlers outlive dlclose(), so the code must too.
  link_args: ['-Wl,-z,nodelete', '-Wl,--version-script=' + meson.current_source_dir() / 'physbuf.map'],
  link_depends: 'physbuf.map',
  version: meson.project_version(),
  install: not wheel)

if have_python
  subdir('python')
endif
if wheel
  subdir_done()
endif

# For users of the public interface.
physbuf_dep = declare_dependency(link_with: libphysbuf, include_directories: public_include)
meson.override_dependency('physbuf', physbuf_dep)

# For the command and the tests, which also call what is not exported.
physbuf_internal_dep = declare_dependency(
  link_with: static_library('physbuf-internal', setup_sources,
    objects: libphysbuf.extract_all_objects(recursive: true),
    pic: have_pic,
    c_args: [internal_args, strict_args],
    include_directories: [public_include, internal_include],
    dependencies: library_deps),
  compile_args: internal_args,
  include_directories: [public_include, internal_include],
  dependencies: library_deps)

import('pkgconfig').generate(libphysbuf,
  name: 'physbuf',
  description: 'DMA memory behind one handle, and the fastest copy to and from it')

static_only = get_option('default_library') == 'static'
static_needs = ['pthread', 'dl'] + (uring.found() ? ['uring'] : [])
cmake_directory = get_option('libdir') / 'cmake/physbuf'
cmake_settings = {
  'VERSION': meson.project_version(),
  'MAJOR': meson.project_version().split('.')[0],
  'POINTER_SIZE': cc.sizeof('void *'),
  'LIBDIR': get_option('prefix') / get_option('libdir'),
  'INCLUDEDIR': get_option('prefix') / get_option('includedir'),
  'LIBRARY_TYPE': static_only ? 'STATIC' : 'SHARED',
  'LIBRARY_FILE': static_only ? 'libphysbuf.a' : 'libphysbuf.so.' + meson.project_version(),
  'LINK_LIBRARIES': static_only ? ';'.join(static_needs) : '',
}
foreach name : ['physbufConfig.cmake', 'physbufConfigVersion.cmake']
  configure_file(input: name + '.in', output: name, configuration: cmake_settings,
                 install_dir: cmake_directory)
endforeach

subdir('stream')
subdir('cli')
