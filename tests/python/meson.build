# The first python3 on the PATH is often not the one that the distribution's NumPy is for.
python = find_program('python3', required: false)
system_python = find_program('/usr/bin/python3', required: false)
if system_python.found() and run_command(system_python, '-c', 'import numpy',
                                         check: false).returncode() == 0
  python = system_python
endif

if python.found() and get_option('default_library') != 'static'
  test('example-numpy', python, args: ['-B', files('numpy_lifetime.py')], depends: libphysbuf,
       env: {'LD_LIBRARY_PATH': fs.parent(libphysbuf.full_path())}, suite: 'example')
endif
