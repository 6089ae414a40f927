if meson.is_cross_build() or get_option('default_library') == 'static'
  subdir_done()
endif

release = custom_target(input: '../data/compat/release-1.0.tar.xz', output: 'libphysbuf.so.1',
  command: [find_program('bash'), files('build-release'), '@INPUT@', '@OUTPUT@', cc.cmd_array()],
  build_by_default: true)

# A RUNPATH, unlike an RPATH, comes after LD_LIBRARY_PATH.
peer = executable('peer', 'peer.c', include_directories: '..',
                  dependencies: [physbuf_dep, dependency('dl')], link_args: '-Wl,--enable-new-dtags')

test('compat',
     executable('compat', 'rings.c', dependencies: [test_dep, criterion],
                c_args: '-DPEER_DIR="@0@"'.format(meson.current_build_dir())),
     depends: [release, peer], suite: 'unit', timeout: 300)
