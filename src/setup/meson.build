# Only the command needs these, so they stay out of the library.
setup_sources = files(
  'bootloader.c',
  'doctor_facts.c',
  'doctor_facts_files.c',
  'doctor_facts_gpu.c',
  'doctor_findings.c',
  'doctor_findings_gpu.c',
  'doctor_findings_pages.c',
  'proposal.c',
)
