python_path = meson.current_build_dir()

python_sources = files('py_block.c', 'py_buffer.c', 'py_call.c', 'py_convert.c', 'py_copy.c',
  'py_device.c', 'py_dlpack.c', 'py_endpoint.c', 'py_feed.c', 'py_file.c', 'py_foreign.c',
  'py_fork.c', 'py_handle.c', 'py_hooks.c', 'py_host_reader.c', 'py_iterator.c', 'py_module.c',
  'py_queued.c', 'py_reader.c', 'py_ring.c', 'py_stream.c', 'py_view.c', 'py_writer.c',
  '../stream/arrivals.c')

# The extension contains the library, and needs no other at run time.
python_deps = [python_headers.as_system(), threads, dependency('dl')]
if uring.found()
  static_uring = cc.find_library('uring', static: true, required: false)
  if static_uring.found() and cc.links(
      'int io_uring_queue_init(unsigned, void *, unsigned); int f(void) { return io_uring_queue_init(1, 0, 0); }',
      args: ['-shared', '-fPIC'], dependencies: static_uring, name: 'liburing.a in a shared object')
    python_deps += [static_uring, uring.partial_dependency(compile_args: true, includes: true)]
  else
    warning('there is no position-independent liburing.a, so the Python package needs liburing.so')
    python_deps += uring
  endif
endif

subdir('physbuf')
