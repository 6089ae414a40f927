sources += files(
  'bind.c',
  'device.c',
  'pci_command.c',
  'sysfs_pci.c',
  'vfio_pci.c',
)
