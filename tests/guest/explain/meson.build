executable('mapper', 'mapper.c')
executable('explain', 'wrapped.c', dependencies: [test_dep, guest_dep])
