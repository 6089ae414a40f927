if not have_python or meson.is_cross_build()
  subdir_done()
endif

actor = executable('actor', 'actor.c', dependencies: physbuf_dep)
lifecycle_env = {'PYTHONPATH': python_path, 'ACTOR': actor.full_path(),
                 'PHYSBUF': physbuf.full_path()}
lifecycle_needs = [python_package, actor, physbuf]
if is_variable('mock_driver')
  lifecycle_env += {'MOCK_DRIVER': mock_driver.full_path()}
  lifecycle_needs += mock_driver
endif

test('lifecycle', python, args: ['-B', files('lifecycle.py')], env: lifecycle_env,
     depends: lifecycle_needs, suite: 'python', timeout: 300)
