unit_sources = files(run_command('sh', '-c', 'ls *.c', check: true).stdout().split())

unit = executable('unit', unit_sources, dependencies: [test_dep, criterion])
test('unit', unit, suite: 'unit', timeout: 600)
