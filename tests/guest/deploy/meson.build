# It is static, because the hardened unit hides the build directory if that is under /home.
executable('capture', 'capture.c', include_directories: guest_include,
  dependencies: physbuf_internal_dep)
