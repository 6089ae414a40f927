foreach script : ['layers', 'packages', 'tally']
  test(script, bash, args: files(script), suite: 'scripts', timeout: 120)
endforeach
