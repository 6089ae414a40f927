executable('counting-card', 'counting-card.c', dependencies: guest_ram_dep)
executable('dma-device', 'dma-device.c', dependencies: test_dep)
