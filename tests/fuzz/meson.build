fuzz_targets = files('target.c', 'boot.c', 'formats.c', 'recording.c', 'ring.c', 'sample.c',
                     'spec.c', 'system.c', 'tree.c', 'udp.c') + udp_pure_sources
fuzz_targets += files('network.c', '../../src/stream/header_compare.c',
                      '../../src/stream/time_base.c') + network_pure_sources

# The script "run" makes such a build.
if '-fsanitize=fuzzer-no-link' in get_option('c_args')
  executable('libfuzzer', 'libfuzzer.c', fuzz_targets, link_args: '-fsanitize=fuzzer',
             dependencies: [formats_dep, sigmf_dep, test_dep])
elif not meson.is_cross_build()
  test('fuzz', executable('seeded', 'seeded.c', fuzz_targets,
                          dependencies: [formats_dep, sigmf_dep, test_dep, criterion]),
       suite: 'unit', timeout: 600)
endif
