executable('long_stream', 'long_stream.c', dependencies: test_dep)
