project('libphysbuf', 'c',
  version: '1.2.0',
  license: 'MIT',
  meson_version: '>= 1.0',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized',
                    'default_library=both'])

cc = meson.get_compiler('c')
fs = import('fs')

# Meson itself sets _FILE_OFFSET_BITS=64. The public interface has neither off_t nor time_t.
add_project_arguments('-D_GNU_SOURCE', '-D_TIME_BITS=64', cc.get_supported_arguments(
  '-Wshadow', '-Wundef', '-Wvla', '-Wformat=2', '-Wstrict-prototypes', '-Wmissing-prototypes',
  '-Wpointer-arith', '-Wwrite-strings', '-Wimplicit-fallthrough'), language: 'c')
strict_args = cc.get_supported_arguments('-Wconversion', '-Wsign-conversion')

if not cc.has_header('sys/queue.h') or not cc.has_header('linux/futex.h')
  error('musl needs the kernel\'s headers and <sys/queue.h>; on Alpine, install linux-headers and',
        'bsd-compat-headers')
endif

threads = dependency('threads')
uring = dependency('liburing', required: get_option('uring'))
hugetlbfs = cc.find_library('hugetlbfs', has_headers: 'hugetlbfs.h',
                            required: get_option('hugetlbfs'))
json_c = dependency('json-c', required: get_option('json-c'), include_type: 'system')
libarchive = dependency('libarchive', required: get_option('archive'))
libzmq = dependency('libzmq', version: '>= 4.3', required: get_option('zmq'), include_type: 'system')
sndfile = dependency('sndfile', required: get_option('sndfile'))

# The library takes only cuda.h and nvcc from the toolkit. Tests and examples also link its runtime.
cuda_root = ''
if not get_option('cuda').disabled() and (get_option('toolkit') != '' or not meson.is_cross_build())
  cuda_roots = [get_option('toolkit')]
  if get_option('toolkit') == ''
    cuda_roots = ['/usr/local/cuda']
    foreach name : ['cudart', 'cudart-13.1', 'cudart-13.0', 'cudart-12.9', 'cudart-12.8',
                    'cudart-12.6', 'cudart-12.5', 'cudart-12.4', 'cudart-12.3', 'cudart-12.2',
                    'cudart-12.1', 'cudart-12.0']
      if not fs.exists(cuda_roots[-1] / 'include/cuda.h')
        toolkit = dependency(name, method: 'pkg-config', required: false)
        if toolkit.found()
          cuda_roots += toolkit.get_variable('cudaroot',
            default_value: fs.parent(toolkit.get_variable('includedir', default_value: '/usr/include')))
        endif
      endif
    endforeach
    cuda_roots += '/usr'
  endif
  foreach root : cuda_roots
    if cuda_root == '' and fs.exists(root / 'include/cuda.h')
      cuda_args = root == '/usr' ? [] : ['-isystem', root / 'include']
      if cc.compiles('#include <cuda.h>\n_Static_assert(CUDA_VERSION >= 12000, "");',
                     args: cuda_args, name: 'CUDA 12.0 or later in ' + root)
        cuda_root = root
      endif
    endif
  endforeach
endif
have_cuda = get_option('cuda').require(cuda_root != '',
  error_message: 'no CUDA toolkit 12.0 or later was found; give its directory with -Dtoolkit').allowed()

cuda_headers = dependency('', required: false)
cudart = dependency('', required: false)
have_nvcc = false
if have_cuda
  cuda_headers = declare_dependency(compile_args: cuda_args)
  cudart_static = cc.find_library('cudart_static', required: false,
                                  dirs: [cuda_root / 'lib64', cuda_root / 'lib'])
  if cudart_static.found()
    cudart = declare_dependency(
      dependencies: [cuda_headers, cudart_static, threads, dependency('dl'),
                     cc.find_library('rt'), cc.find_library('stdc++', required: false)])
  endif
  nvcc = find_program(cuda_root / 'bin/nvcc', required: false)
  bin2c = find_program(cuda_root / 'bin/bin2c', required: false)
  # nvcc rejects a missing or too new host compiler even when it only preprocesses.
  have_nvcc = nvcc.found() and bin2c.found() and run_command(
    nvcc, '-E', '-x', 'cu', '/dev/null', '-o', '/dev/null', check: false).returncode() == 0
endif

# The library takes only the headers, and loads Vulkan on demand.
have_vulkan = get_option('vulkan').require(have_cuda and cc.has_header('vulkan/vulkan.h'),
  error_message: 'it needs CUDA, and vulkan/vulkan.h from libvulkan-dev').allowed()

# The Python extension is a shared object made of the library's own objects.
have_pic = get_option('default_library') != 'static' or get_option('b_staticpic')
wheel = get_option('wheel')
python_option = get_option('python').require(have_pic,
  error_message: 'it needs position-independent code; remove -Db_staticpic=false')
python_option = python_option.disable_auto_if(
  not wheel and (meson.is_cross_build() or meson.is_subproject()))
python = import('python').find_installation(required: python_option, pure: false)
have_python = false
if python.found()
  python_option = python_option.require(
    '@0@'.format(python.get_variable('Py_GIL_DISABLED', 0)) != '1',
    error_message: 'a free-threaded Python lacks the stable ABI; use one with the GIL')
  python_headers = python.dependency(version: '>= 3.11', required: python_option)
  have_python = python_headers.found()
endif
if wheel and not have_python
  error('a wheel needs Python 3.11 or later with its headers; -Dpython=enabled says what is missing')
endif

public_include = include_directories('include')
if not wheel
  install_headers('include/physbuf.h', 'include/physbuf.hpp', 'include/physbuf_mailbox.cuh',
                  'include/physbuf_ring.cuh')
endif

subdir('src')
foreach part : ['examples', 'man', 'tests']
  if not wheel and get_option(part).disable_auto_if(meson.is_subproject()).allowed()
    subdir(part)
  endif
endforeach

summary({'CUDA': have_cuda ? cuda_root : false, 'gather kernel': have_nvcc, 'Vulkan': have_vulkan,
         'Python': have_python, 'liburing': uring.found(), 'libhugetlbfs': hugetlbfs.found(),
         'json-c': json_c.found(), 'libarchive': libarchive.found(),
         'libsndfile': sndfile.found(), 'libzmq': libzmq.found()}, bool_yn: true)
