# Programs that run inside a guest use guest_dep; those that play a card outside, guest_ram_dep.
guest_include = include_directories('harness', '..', '../../include')

guest_ram_dep = declare_dependency(
  include_directories: guest_include,
  link_with: static_library('guest-ram', 'harness/ram.c'),
)
guest_dep = declare_dependency(
  include_directories: guest_include,
  dependencies: dependency('criterion'),
  link_with: static_library('guest-outside', 'harness/outside.c',
                            include_directories: guest_include),
)

executable('guest-ram', 'harness/guest-ram.c', dependencies: guest_ram_dep)
executable('smoke', 'harness/smoke.c', dependencies: guest_dep)
executable('accesses', 'trace/accesses.c', dependencies: [guest_dep, physbuf_dep])

foreach area : ['capture', 'reserved', 'pages', 'explain', 'stream', 'files', 'deploy',
                'camera', 'device', 'armhf']
  subdir(area)
endforeach

scenarios = [
  'acquire.sh', 'arm64-device.sh', 'arm64-explain.sh', 'arm64-files.sh', 'arm64-reserved.sh',
  'arm64-unit.sh', 'armhf-cli.sh', 'armhf-reserved.sh', 'cli.sh', 'deploy.sh', 'explain.sh',
  'device.sh', 'files.sh', 'owners.sh', 'pages.sh', 'record.sh', 'reserve-more.sh',
  'reserve-verb.sh', 'reserved.sh', 'smoke.sh',
  'stream.sh', 'capture.sh', 'camera.sh',
]

foreach scenario : scenarios
  # Each boot has a time limit of its own.
  test(
    scenario.substring(0, -3),
    find_program('bash'),
    args: files(scenario),
    env: {'BUILD': meson.project_build_root()},
    suite: scenario.startswith('arm') ? scenario.split('-')[0] : 'guest',
    priority: scenario in ['arm64-unit.sh', 'pages.sh', 'reserved.sh'] ? 1 : 0, # the longest first
    timeout: 0,
  )
endforeach

foreach scenario : ['pages', 'reserved', 'acquire', 'stream']
  test(scenario + '-6.12', find_program('bash'), args: files(scenario + '.sh'), suite: 'guest',
       env: {'BUILD': meson.project_build_root(), 'GUEST_KERNEL': '6.12'}, timeout: 0)
endforeach
