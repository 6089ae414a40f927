# SPDX-License-Identifier: MIT
"""The types of an array's elements, in whichever protocol it describes them."""

import functools
import re
import struct
import sys
from collections.abc import Iterable
from typing import Any, TypeAlias

# The distinct types of the numbers in one element, by name. A complex number has one.
Elements: TypeAlias = tuple[str, ...]

BYTES: Elements = ("uint8",)

FOREIGN_ORDERS = {">": "big", "!": "big"} if sys.byteorder == "little" else {"<": "little"}
KINDS = {"i": "int", "u": "uint", "f": "float", "b": "bool"}
FORMAT_KINDS = {"i": "bhilqn", "u": "BHILQNPcsp", "f": "efd", "b": "?"}
DLPACK_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 6: "bool"}
DLPACK_COMPLEX = 5
DLPACK_FLOAT8 = dict(
    enumerate(
        ["e3m4", "e4m3", "e4m3b11fnuz", "e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu"], 7
    )
)


def _name(order: str, kind: str, size: int) -> str:
    name = f"{KINDS.get(kind, kind)}{8 * size}"
    foreign = size > 1 and order in FOREIGN_ORDERS
    return f"{FOREIGN_ORDERS[order]}-endian {name}" if foreign else name


def _distinct(names: Iterable[str]) -> Elements:
    return tuple(dict.fromkeys(names)) or BYTES


@functools.lru_cache
def of_format(text: str) -> Elements:
    """From the buffer protocol. The names of fields are between colons."""
    order, names = "@", []
    for code in re.findall(r"[@=<>!^?A-SU-Ya-wyz]", "".join(text.split(":")[::2])):
        kind = next((kind for kind, codes in FORMAT_KINDS.items() if code in codes), None)
        if code in "@=<>!^":
            order = code
        elif code == "O":
            raise TypeError("the array holds Python objects; use an array of numbers")
        elif kind:
            native = order in "@^" or code in "nNP"
            names.append(_name(order, kind, struct.calcsize(code if native else order + code)))
        else:
            names.append(f"the struct format {code!r}")
    return _distinct(names)


@functools.lru_cache
def of_typestr(typestr: str) -> Elements:
    """From NumPy's array interface, such as "<i2"."""
    order, kind, size = typestr[0], typestr[1], int(typestr[2:].partition("[")[0])
    if kind in "SV":
        return BYTES
    return (_name(order, "f", size // 2) if kind == "c" else _name(order, kind, size),)


def of_fields(fields: list[Any]) -> Elements:
    """From that interface's "descr". A field without a name is padding, unless it is alone."""
    types = (field[1] for field in fields if field[0] or len(fields) == 1)
    parts = (of_typestr(each) if isinstance(each, str) else of_fields(each) for each in types)
    return _distinct(name for part in parts for name in part)


@functools.lru_cache
def of_dlpack(code: int, bits: int) -> Elements:
    if code == DLPACK_COMPLEX:
        return (f"float{bits // 2}",)
    if code in DLPACK_FLOAT8:
        return (f"float8_{DLPACK_FLOAT8[code]}",)
    return (f"{DLPACK_KINDS[code]}{bits}" if code in DLPACK_KINDS else f"DLPack type {code}",)


def check(what: str, dst: Elements, src: Elements) -> None:
    if dst != src and BYTES not in (dst, src):
        raise TypeError(
            f"{what} holds {' and '.join(dst)} values, but the source {' and '.join(src)}; "
            "convert the source, or view it as uint8 to copy its bytes as they are"
        )
