config = configuration_data()
config.set_quoted('PB_VERSION', meson.project_version())
config.set10('PB_HAVE_CUDA', have_cuda)
config.set10('PB_HAVE_GATHER', have_nvcc)
config.set10('PB_HAVE_NUMA', numa.found())
config.set10('PB_HAVE_URING', uring.found())
config.set10('PB_HAVE_HUGETLBFS', hugetlbfs.found())
configure_file(output: 'config.h', configuration: config)

internal_args = ['-include', meson.current_build_dir() / 'config.h']
internal_include = include_directories('.')
library_deps = [threads, dependency('dl'), numa, uring]

sources = files(
  'base/error.c', 'base/fork.c', 'base/name.c', 'base/size.c', 'base/spec.c', 'base/version.c',
  'system/affinity.c', 'system/backing.c', 'system/bar.c', 'system/cgroup.c', 'system/cmdline.c',
  'system/cpus.c', 'system/devices.c', 'system/devicetree.c', 'system/dma_ranges.c',
  'system/hugepages.c', 'system/maps.c', 'system/meminfo.c', 'system/memtype.c', 'system/pagemap.c',
  'system/pci.c', 'system/privilege.c', 'system/read.c', 'system/regions.c',
  'thread/limit.c', 'thread/pool.c',
  'source/bus.c', 'source/gpu.c', 'source/lock.c', 'source/mapping.c', 'source/pin.c',
  'source/shm.c', 'source/source.c', 'source/wrap.c',
  'source/cache/cache.c', 'source/cache/evidence.c', 'source/cache/flush.c',
  'source/cache/overlap.c', 'source/cache/reread.c',
  'source/file/dax.c', 'source/file/dmabuf.c', 'source/file/file.c', 'source/file/places.c',
  'source/file/regular.c', 'source/file/resource.c', 'source/file/udmabuf.c', 'source/file/uio.c',
  'source/pages/anon.c', 'source/pages/contiguous.c', 'source/pages/huge.c', 'source/pages/named.c',
  'source/pages/pages.c', 'source/pages/populate.c', 'source/pages/room.c',
  'source/reserved/bootline.c', 'source/reserved/claim.c', 'source/reserved/devmem_access.c',
  'source/reserved/e820.c', 'source/reserved/reservation.c', 'source/reserved/reserved.c',
  'source/reserved/survey.c',
  'buffer/address.c', 'buffer/buffer.c', 'buffer/export.c', 'buffer/query.c',
  'buffer/registration.c', 'buffer/registry.c', 'buffer/sync.c', 'buffer/vfio.c',
  'copy/batch.c', 'copy/copy.c', 'copy/host.c', 'copy/lane.c', 'copy/mover.c', 'copy/mover_avx2.c',
  'copy/mover_avx512.c', 'copy/mover_neon.c', 'copy/mover_sse41.c', 'copy/mover_words.c',
  'copy/pinned.c', 'copy/plan.c', 'copy/pocket.c', 'copy/prepare.c', 'copy/rows.c', 'copy/side.c',
  'copy/staged.c', 'copy/transfer.c', 'copy/tray.c',
  'explain/describe.c', 'explain/explain.c', 'explain/facts.c', 'explain/json.c', 'explain/judge.c',
  'explain/judge_cache.c', 'explain/judge_gpu.c', 'explain/judge_host.c', 'explain/process.c',
  'explain/report.c', 'explain/surroundings.c', 'explain/text.c',
  'stream/bell.c', 'stream/feed.c', 'stream/file.c', 'stream/ledger.c', 'stream/mailbox.c',
  'stream/pool.c', 'stream/queue.c', 'stream/reader.c', 'stream/ring.c', 'stream/seam.c',
  'stream/share.c', 'stream/transfer.c', 'stream/wait.c', 'stream/writer.c',
)
subdir('cuda')

# Only the command needs these, so they stay out of the library.
setup_sources = files(
  'setup/bootloader.c', 'setup/doctor_facts.c', 'setup/doctor_facts_files.c',
  'setup/doctor_facts_gpu.c', 'setup/doctor_findings.c', 'setup/doctor_findings_gpu.c',
  'setup/doctor_findings_pages.c', 'setup/proposal.c',
)

libphysbuf = library('physbuf', sources,
  c_args: [internal_args, strict_args],
  include_directories: [public_include, internal_include],
  dependencies: [library_deps, cuda_headers],
  gnu_symbol_visibility: 'hidden',
  # Workers and fork handlers outlive dlclose(), so the code must too.
  link_args: ['-Wl,-z,nodelete', '-Wl,--version-script=' + meson.current_source_dir() / 'physbuf.map'],
  link_depends: 'physbuf.map',
  version: meson.project_version(),
  install: true)

# For users of the public interface.
physbuf_dep = declare_dependency(link_with: libphysbuf, include_directories: public_include)
meson.override_dependency('physbuf', physbuf_dep)

# For the command and the tests, which also call what is not exported.
physbuf_internal_dep = declare_dependency(
  link_with: static_library('physbuf-internal', setup_sources,
    objects: libphysbuf.extract_all_objects(recursive: true),
    c_args: [internal_args, strict_args],
    include_directories: [public_include, internal_include],
    dependencies: library_deps),
  compile_args: internal_args,
  include_directories: [public_include, internal_include],
  dependencies: library_deps)

import('pkgconfig').generate(libphysbuf,
  name: 'physbuf',
  description: 'DMA memory behind one handle, and the fastest copy to and from it')

subdir('cli')
