# Plain programs, because Criterion cannot start under ThreadSanitizer.
foreach part : ['copy', 'frames', 'heap', 'mailbox', 'pool', 'ring']
  name = 'race-' + part
  test(name, executable(name, part + '.c', dependencies: test_dep), suite: 'race', timeout: 300)
endforeach
