# SPDX-License-Identifier: MIT
"""Unpacking samples into arrays of numbers. See physbuf-samples(7)."""

from __future__ import annotations

import errno
import functools
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, TypeAlias

from . import _core, _elements, _header
from ._arguments import options_text
from ._block import Block
from ._foreign import endpoint
from ._reader import Reader
from ._samples import Samples

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

Levels: TypeAlias = Iterable[float] | str

TARGETS: dict[_elements.Elements, str] = {
    (f"{kind}{bits}",): f"{kind[0]}{bits}"
    for kind, widths in [("float", (16, 32)), ("int", (8, 16, 32)), ("uint", (8, 16, 32))]
    for bits in widths
}

_open_converter = functools.lru_cache(64)(_core.converter_open)


def _target(elements: _elements.Elements) -> str:
    if elements not in TARGETS:
        raise TypeError(
            f"samples cannot be converted to {' and '.join(elements)} values; use float32, "
            "complex64, float16, or an integer of 8, 16 or 32 bits"
        )
    return TARGETS[elements]


def given_options(zero: float | None, scale: float | None, levels: Levels | None) -> dict[str, str]:
    options = {"zero": zero, "scale": scale, "levels": _header.levels_text(levels)}
    return {key: str(value) for key, value in options.items() if value is not None}


def convert(
    dst: object,
    src: object,
    type: str,
    *,
    zero: float | None = None,
    scale: float | None = None,
    levels: Levels | None = None,
) -> None:
    """Unpack the bytes of `src`, which are samples of `type`, into values of the type of `dst`.

    A float is (value - zero) * scale, and `levels` has the value of each code of up to 4 bits.
    """
    to, of = endpoint(dst), endpoint(src)
    options = options_text(**given_options(zero, scale, levels))
    converter = _open_converter(type, _target(to.elements), options)
    _core.convert(converter, to.order(True, to.view.gpu), of.order(False, of.view.gpu))


class Conversion:
    """Of one ring's samples to `dtype`. The header has the options that are not `given`."""

    def __init__(self, first: Mapping[str, str], dtype: DTypeLike, given: dict[str, str]) -> None:
        import numpy

        dtype = numpy.dtype(dtype)
        self.source = first.get("datatype", "ru8")
        self.target = _target(_elements.of_fields(dtype.descr))
        if dtype.kind == "c" and self.source[0] != "c":
            raise TypeError(f"the ring's samples, {self.source}, are real; use dtype='float32'")
        self.is_float = self.target[0] == "f"
        self._given = given
        self._keys = ("zero", "scale", "levels") if self.is_float else ("levels",)
        self.follows_header = False  # since one has given an option
        self._first = first
        self.converter_for(first)

    def _options_in(self, header: Mapping[str, str]) -> dict[str, str]:
        found = {
            key: header[key] for key in self._keys if key not in self._given and header.get(key)
        }
        self.follows_header |= bool(found)
        return found

    def converter_for(self, header: Mapping[str, str]) -> object:
        options = options_text(**self._options_in(header), **self._given)
        return _open_converter(self.source, self.target, options)

    def for_feed(self, reader: Reader, position: int, samples: Samples) -> tuple[object, int]:
        """A feed converts ahead of the headers, so it keeps the options of the one at `position`.

        Returns its converter and the size of a group. `samples` will reject a block with others.
        """
        text = _core.reader_header(reader._handle, position)
        header = self._first if text is None else _header.parse(text)
        self._in_feed, self._checked = self._options_in(header), text or b""
        samples.check = self._check_block
        return self.converter_for(header), samples.group_size

    def _check_block(self, block: Block) -> None:
        if block._header == self._checked and not block._updates:
            return
        for position, _, header, _ in block.segments:
            if self.follows_header if header.stale else self._options_in(header) != self._in_feed:
                keys = ", ".join(f"{key}=" for key in self._keys if key not in self._given)
                raise OSError(
                    errno.ESTALE,
                    f"the feed converts with {options_text(**self._in_feed) or 'no options'} from "
                    f"the header, which is {'unknown' if header.stale else 'different'} at "
                    f"position {position}; call blocks() again, or give it {keys}",
                )
        self._checked = block._header or b""


class ConvertingReader(Reader):
    """Its copies are conversions, of each segment with the options of its own header."""

    def __init__(self, conversion: Conversion, handle: _core.Handle, timeout: float | None) -> None:
        super().__init__(handle, timeout)
        self._conversion = conversion
        self._last: tuple[bytes | None, object] = None, None  # a header's text, and its converter

    def _copy(self, block: Block) -> _core.View:
        source, samples, text = block._get_view(), block._samples, block._header
        size = source.size
        result = _core.view_of_new_memory(samples.rows_in(size) * samples.size)
        if text is None or block._updates or size % samples.group_size:
            self._convert_segments(result, source, block)
        else:  # the same for one segment, in a fraction of the time
            last_text, converter = self._last
            if text != last_text:
                converter = self._conversion.converter_for(block.header)
                self._last = text, converter
            _core.convert(converter, result, source)
        return result

    def _convert_segments(self, result: _core.View, source: _core.View, block: Block) -> None:
        samples, conversion = block._samples, self._conversion
        for segment in block.segments:
            first, count = segment.rows.start, segment.rows.stop - segment.rows.start
            part = result.slice(first * samples.size, count * samples.size)
            if segment.header.stale and conversion.follows_header:
                _core.fill(part, 0xFF if conversion.is_float else 0)  # all bits set is a NaN
            else:
                packed = source.slice(samples.bytes_of(first), samples.bytes_of(count))
                _core.convert(conversion.converter_for(segment.header), part, packed)
