sources += files(
  'access.c',
  'backing.c',
  'bar.c',
  'cgroup.c',
  'cmdline.c',
  'cpus.c',
  'devices.c',
  'devicetree.c',
  'dma_heap.c',
  'dma_ranges.c',
  'hugepages.c',
  'kernel.c',
  'maps.c',
  'meminfo.c',
  'memtype.c',
  'pagemap.c',
  'pci.c',
  'pmem.c',
  'privilege.c',
  'read.c',
  'regions.c',
  'srat.c',
  'tasks.c',
)

if uring.found()
  sources += files('uring.c')
endif
