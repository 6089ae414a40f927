# SPDX-License-Identifier: MIT
"""A PCI device's registers, DMA and interrupts."""

from . import _core
from ._buffer import Buffer, Extent, extents_of
from ._foreign import endpoint
from ._handle import HandleOwner

# Closing a device stops its DMA, and a card's counter may not show that. So only close() does.
_bus_masters: set[_core.Handle] = set()


class Device(HandleOwner):
    """A card that this process drives. See physbuf_device_open(3)."""

    pci: str
    """Its address, as it was given."""

    def __init__(self, pci: str) -> None:
        """Take the device at an address such as "0000:17:00.0". vfio-pci may reset it now."""
        self.pci = pci
        self._handle = _core.device_open(pci)  # last, or a traceback could keep the device busy

    def __repr__(self) -> str:
        return f"<physbuf.Device {self.pci!r}{', closed' if self.closed else ''}>"

    def bar(self, number: int = 0) -> Buffer:
        """Map a memory BAR, uncached. memoryview(bar).cast("I") gives its 32-bit registers."""
        return Buffer(_core.device_bar(self._handle, number))

    def map(self, buffer: Buffer) -> list[Extent]:
        """Let the device access all of a buffer until close(), and turn bus mastering on.

        Returns the scatter-gather list of `buffer`, which may be a slice.
        """
        view = endpoint(buffer).view
        _core.follow(view, True)
        _core.device_map(self._handle, view)
        _bus_masters.add(self._handle)
        return extents_of(view, self.pci)

    def irq(self, vector: int = 0) -> int:
        """A descriptor that polls readable after the interrupt has fired. The device owns it.

        Reading 8 bytes clears an MSI. A legacy interrupt stays masked until this is called again.
        """
        return _core.device_irq(self._handle, vector)

    def close(self) -> None:
        """Stop the device's DMA, and then let go of its buffers."""
        self._handle.close()
        _bus_masters.discard(self._handle)
