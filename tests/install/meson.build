# Each takes long and leaves a CPU idle at times, so they start first. Some wait for downloads.
foreach script, suite : {'run': 'install', 'configure': 'install', 'toolchains': 'toolchains',
                         'cuda12': 'cuda12', 'debootstrap': 'debian'}
  test(script == 'run' ? 'install' : script, bash, args: files(script),
       env: {'BUILD': meson.project_build_root()}, depends: [libphysbuf, physbuf],
       suite: suite, priority: 2, timeout: 600)
endforeach
