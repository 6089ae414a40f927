"""pte_type.py ADDRESS: print the memory type with which a process of the guest maps ADDRESS.

It searches the guest's RAM for the LPAE page table entries of that page and the next.
"""

import mmap
import os
import struct
import sys

# By AttrIndx, as in the kernel's arch/arm/include/asm/pgtable-3level.h.
TYPES = {0: "uncached", 1: "write-combining", 3: "write-back", 7: "write-back"}
USER_PAGE = 0x43
PAGE = 4096

address = int(sys.argv[1], 0)
frame = address.to_bytes(8, "little")[2:5]
fd = os.open(os.environ["GUEST_RAM"], os.O_RDONLY)
ram = mmap.mmap(fd, 0, prot=mmap.PROT_READ)
end = 0
while True:
    # Reading a hole through the mapping would allocate it.
    try:
        at = os.lseek(fd, end, os.SEEK_DATA)
    except OSError:
        break
    end = os.lseek(fd, at, os.SEEK_HOLE)
    while (at := ram.find(frame, at + 1, end - 11)) >= 0:
        if at % 8 == 2:
            first, second = struct.unpack_from("<QQ", ram, at - 2)
            if first & (0xF000 | USER_PAGE) == USER_PAGE and second == first + PAGE:
                print(TYPES[first >> 2 & 7])
