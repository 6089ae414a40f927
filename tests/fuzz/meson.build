fuzz_targets = files('target.c', 'boot.c', 'recording.c', 'ring.c',
                     'spec.c', 'system.c', 'tree.c', 'udp.c') + udp_pure_sources

# The script "run" makes such a build.
if '-fsanitize=fuzzer-no-link' in get_option('c_args')
  executable('libfuzzer', 'libfuzzer.c', fuzz_targets, dependencies: [sigmf_dep, test_dep],
             link_args: '-fsanitize=fuzzer')
elif not meson.is_cross_build()
  test('fuzz', executable('seeded', 'seeded.c', fuzz_targets,
                          dependencies: [sigmf_dep, test_dep, criterion]),
       suite: 'unit', timeout: 600)
endif
