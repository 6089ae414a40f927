if meson.is_cross_build()
  subdir_done()
endif

# tests/guest/acquire.sh runs these two.
capture_function = custom_target(output: 'snippet.c', capture: true,
  command: [find_program('snippet'), 'c', 'card_capture'], depend_files: '../../README.md')
card_dep = declare_dependency(
  sources: files('card.c'),
  dependencies: [guest_dep.partial_dependency(includes: true, links: true), physbuf_dep],
  link_args: '-Wl,--wrap=physbuf_sync_for_device,--wrap=physbuf_sync_for_cpu,--wrap=physbuf_copy')
executable('capture', 'capture.c', capture_function, c_args: '-Wno-missing-prototypes',
           dependencies: card_dep)
executable('acquire-with-card', '../../examples/acquire.c', c_args: '-DWITH_CARD',
           dependencies: card_dep)

# tests/guest/deploy.sh runs this one.
executable('tutorial-card', 'tutorial_card.c', dependencies: guest_ram_dep)

if have_python and json_c.found() and libzmq.found()
  test('readme', find_program('commands.sh'),
       args: [python.full_path(), have_cuda ? mock_driver : []],
       env: {'BUILD': meson.project_build_root()}, depends: [physbuf, libphysbuf, python_package],
       suite: 'python', timeout: 300)
endif
