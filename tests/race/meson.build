# Plain programs, because Criterion cannot start under ThreadSanitizer.
foreach source : run_command('sh', '-c', 'ls *.c', check: false).stdout().split()
  name = 'race-' + fs.stem(source)
  test(name, executable(name, source, dependencies: test_dep), suite: 'race', timeout: 300)
endforeach
