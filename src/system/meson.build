sources += files(
  'access.c',
  'backing.c',
  'cgroup.c',
  'cmdline.c',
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
  'read.c',
  'regions.c',
  'srat.c',
  'tasks.c',
)

if uring.found()
  sources += files('uring.c')
endif
