if not have_python
  subdir_done()
endif

pytest = ['-B', '-m', 'pytest', '--quiet']
pytest_env = {'PYTHONPATH': python_path, 'PYTEST_DISABLE_PLUGIN_AUTOLOAD': '1'}
here = meson.current_source_dir()

example = is_variable('camera') ? [camera] : []
test('python', python, args: [pytest, here, '--ignore', here / 'gpu', '--ignore', here / 'driver',
                              '--ignore', here / 'replay'],
     env: pytest_env + (example.length() > 0 ? {'CAMERA': example[0].full_path()} : {}),
     depends: [python_package, example], suite: 'python', timeout: 300)

if sndfile.found() and json_c.found() and libarchive.found()
  test('replay', python, args: [pytest, here / 'replay'],
       env: pytest_env + {'PHYSBUF': physbuf.full_path()}, depends: [python_package, physbuf],
       suite: 'python', timeout: 300)
endif

test('python-wheel', find_program('wheel.sh'), args: python.full_path(), suite: 'python',
     timeout: 600)

if have_cuda and not meson.is_cross_build()
  test('python-driver', python, args: [pytest, here / 'driver'],
       env: pytest_env + {'MOCK_DRIVER': mock_driver.full_path()},
       depends: [python_package, mock_driver], suite: 'python', timeout: 300)
  # With the python3 on the PATH when the test runs, which must have PyTorch, CuPy and JAX.
  test('gpu-python', find_program('env'), args: ['python3', pytest, here / 'gpu'],
       env: pytest_env, depends: python_package, suite: 'gpu',
       is_parallel: false, timeout: 300)
endif
