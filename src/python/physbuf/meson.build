# The build directory holds a package that can be imported, which the tests use.
python_package = [shared_module('_core', python_sources,
  name_prefix: '',
  name_suffix: 'abi3.so',
  objects: libphysbuf.extract_all_objects(recursive: true),
  c_args: [internal_args, strict_args],
  include_directories: [public_include, internal_include],
  dependencies: python_deps,
  gnu_symbol_visibility: 'hidden',
  link_args: ['-Wl,-z,nodelete', '-Wl,--version-script=' + meson.current_source_dir() / '../exports.map'],
  link_depends: '../exports.map',
  install: wheel,
  install_dir: python.get_install_dir(subdir: 'physbuf'))]

foreach name : ['__init__.py', '_arguments.py', '_block.py', '_buffer.py', '_convert.py', '_copy.py',
                '_core.pyi', '_device.py', '_elements.py', '_file.py', '_follow.py', '_foreign.py',
                '_handle.py', '_header.py', '_memory.py', '_names.py', '_reader.py', '_ring.py',
                '_samples.py', '_status.py', '_stream.py', '_writer.py', 'py.typed']
  python_package += fs.copyfile(name)
  if wheel
    python.install_sources(name, subdir: 'physbuf')
  endif
endforeach
