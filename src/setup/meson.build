# Only the command needs these, so they stay out of the library.
setup_sources = files(
  'bootloader.c',
  'cmdline_check.c',
  'doctor_check.c',
  'doctor_check_gpu.c',
  'doctor_check_pages.c',
  'doctor_facts.c',
  'doctor_facts_files.c',
  'doctor_facts_gpu.c',
  'proposal.c',
)
