test('command', find_program('bash'), args: [files('command.sh'), physbuf], depends: physbuf,
     suite: 'unit', timeout: 300)
