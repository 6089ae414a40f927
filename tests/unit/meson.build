unit_sources = files(
  'block_pool.c', 'bus.c', 'cache.c', 'cmdline.c', 'copy.c', 'copy_refusals.c', 'doctor.c',
  'feed.c', 'file.c', 'findings.c', 'handle.c', 'mailbox.c', 'mover.c', 'pages.c', 'plan.c',
  'proposal.c', 'recording.c', 'registry.c', 'report.c', 'reserved.c', 'ring.c', 'ring_shared.c',
  'room.c', 'rows.c', 'spec.c', 'workers.c', 'wrap.c',
)

unit = executable('unit', unit_sources, dependencies: [test_dep, criterion])
test('unit', unit, suite: 'unit', timeout: 600)
