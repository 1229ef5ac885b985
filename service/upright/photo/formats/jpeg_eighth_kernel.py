"""Kernels that decode a baseline JPEG at an eighth of its size, with libjpeg's exact values.

At that size a block is one pixel, its DC coefficient, so the AC codes need only be skipped.

They run without bounds checks on strangers' files. Every table is indexed by a fixed number of
bits, and the stream is padded by more than one MCU (minimum coded unit) can consume and is
checked after each. Anything unexpected returns False, and libjpeg then decides.
"""

from typing import Any

import numpy as np
from numpy import uint64

from upright.arrays import Ints, Pixels
from upright.jit import kernel

SHORT_BITS, SKIP_BITS = 10, 13
TABLE = (1 << 16) + (1 << SHORT_BITS)
"""Entries for one Huffman code: by the next 16 bits, and then by fewer, which stay in the cache."""
PADDING = 4096
"""An MCU has at most six blocks of 64 codes, each of 16 bits with up to 15 more for its value."""

_END_OF_BLOCK, _NO_CODE = 1 << 15, 127 << 8
_ONES, _HIGH_BITS = uint64(0x0101010101010101), uint64(0x8080808080808080)
_ZIGZAG = np.array(
    sorted(range(64), key=lambda i: (i // 8 + i % 8, i // 8 if (i // 8 + i % 8) % 2 else i % 8))
)
_WEIGHTS = np.array([0, 29692, 0, -10426, 0, 6967, 0, -5906])
"""Each frequency's part in the difference between a block's halves, in libjpeg's fixed point."""
_SUM_OF = (_ZIGZAG % 8 + 8 * (_ZIGZAG >= 8)).astype(np.uint8)
_WEIGHT_OF = np.where(_ZIGZAG >= 8, _WEIGHTS[_ZIGZAG // 8], 1)


@kernel
def _word(data: Pixels, at: Any) -> Any:
    """Eight bytes, big-endian. LLVM makes one load of them."""
    word = uint64(0)
    for index in range(8):
        word = word << uint64(8) | uint64(data[uint64(at) + uint64(index)])
    return word


@kernel
def unstuff(data: Pixels, stream: Pixels, ends: Ints) -> bool:
    """Copy the scan without stuffed zeros and markers, and note where restart intervals end."""
    at = length = interval = 0
    while at + 1 < len(data):
        while at + 10 < len(data):
            word = _word(data, at)
            if (~word - _ONES) & word & _HIGH_BITS:  # One of its bytes is 0xFF.
                break
            for index in range(8):
                stream[uint64(length + index)] = word >> uint64(56 - 8 * index)
            at, length = at + 8, length + 8
        while at + 2 < len(data) and data[uint64(at)] != 0xFF:
            stream[uint64(length)] = data[uint64(at)]
            at, length = at + 1, length + 1
        if data[at] != 0xFF:
            return False
        marker, at = data[at + 1], at + 2
        if marker == 0:
            stream[length] = 0xFF
            length += 1
            continue
        ends[interval] = length
        if interval == len(ends) - 1 or marker != 0xD0 + interval % 8:
            return bool(interval == len(ends) - 1 and marker == 0xD9)
        interval += 1
    return False


@kernel
def fill_skips(codes: Ints, skips: Ints) -> None:
    """For each value of the next `SKIP_BITS` bits, the effect of all AC codes that start in them.

    An entry has the bits used in its low byte, then the coefficients passed, then end of block.
    """
    for window in range(1 << SKIP_BITS):
        used = passed = end = 0
        while used < SKIP_BITS and passed < 48 and not end:
            entry = codes[(window << (16 - SKIP_BITS + used)) & 0xFFFF]
            length, run, size = entry & 0xFF, entry >> 12, entry >> 8 & 15
            if length == 0 or used + length > SKIP_BITS:
                break
            used += length + size
            if size or run == 15:
                passed += run + 1
            else:
                end = _END_OF_BLOCK
        skips[window] = used | passed << 8 | end if used else _NO_CODE


@kernel
def _quadrants(sums: Ints, plane: Pixels, y: int, x: int) -> bool:
    """libjpeg's inverse DCT to 2 x 2, from each column's first coefficient and weighted sum."""
    for row in range(2):
        mean = difference = 0
        for column in (0, 1, 3, 5, 7):
            value = ((sums[column] << 15) + (1 - 2 * row) * sums[8 + column] + (1 << 12)) >> 13
            if abs(value) > 32767:
                return False
            mean += (value << 15) * (column == 0)
            difference += value * _WEIGHTS[column]
        for side in range(2):
            sample = (mean + (1 - 2 * side) * difference + (1 << 19)) >> 20
            if abs(sample) > 511:
                return False
            plane[y + row, x + side] = min(max(sample + 128, 0), 255)
    return True


@kernel
def _consumed(stream: Pixels, reader: Any, used: Any) -> Any:
    """The reader, after `used` bits. It is a byte position, the bits in hand and their count.

    Refilling to 56 bits comes first, so that it need not wait for the table that gave `used`.
    At least 25 bits are left, which is enough for the next lookup.
    """
    at, bits, count = reader
    bits, used = bits | _word(stream, at) >> count, uint64(used & 63)
    return at + ((uint64(63) - count) >> uint64(3)), bits << used, (count | uint64(56)) - used


@kernel
def decode(
    stream: Pixels,
    ends: Ints,
    interval: int,
    tables: tuple[Ints, Ints, Ints],
    across: int,
    down: int,
    planes: Pixels,
) -> bool:
    """Fill Y, Cb and Cr `planes` of whole MCUs, each of `across` x `down` luma blocks.

    `tables` has, for each channel: its DC and AC codes (a symbol over a length, or 0), its skips,
    and its quantisation in zigzag order.
    """
    codes, skips, quantisation = tables
    columns, lumas = planes.shape[2] // across, across * down
    total, predictions = columns * (planes.shape[1] // down), np.zeros(3, np.int64)
    sums = np.zeros(16, np.int64)

    # Numba inlines a nested function, where LLVM would leave a kernel of this size a call.
    def next_code(reader: Any, table: Any) -> Any:
        """The reader after one code, whether it was valid, and its zero run, size and value."""
        entry = codes[table + uint64(1 << 16) + (reader[1] >> uint64(64 - SHORT_BITS))]
        entry = entry or codes[table + (reader[1] >> uint64(48))]
        reader, size = _consumed(stream, reader, entry & 31), entry >> 8 & 15
        value = np.int64(reader[1] >> uint64(48)) >> (16 - size)
        value -= ((1 << size) - 1) * (2 * value < 1 << size)
        at, bits, count = reader
        return (
            (at, bits << uint64(size), count - uint64(size)),
            entry != 0,
            entry >> 12,
            size,
            value,
        )

    for part in range(len(ends)):
        reader = _consumed(stream, (uint64(ends[part - 1] if part else 0), uint64(0), uint64(0)), 0)
        predictions[:] = 0
        for mcu in range(part * interval, min(total, (part + 1) * interval)):
            top, left = mcu // columns * down, mcu % columns * across
            for block in range(lumas + len(planes) - 1):
                channel = uint64(max(0, block - lumas + 1))
                table, own_skips = channel * uint64(2 * TABLE), channel << uint64(SKIP_BITS)
                reader, is_valid, _, _, value = next_code(reader, table)
                predictions[channel] += value
                # Of 4:2:0 chroma libjpeg makes 2 x 2 pixels a block, which needs AC values too.
                is_detailed, index = channel > 0 and lumas == 4, 1
                while is_valid and index < 64:
                    if not is_detailed:
                        skip = skips[own_skips + (reader[1] >> uint64(64 - SKIP_BITS))]
                        while index + (skip >> 8) < 64:
                            reader, index = _consumed(stream, reader, skip), index + (skip >> 8)
                            skip = skips[own_skips + (reader[1] >> uint64(64 - SKIP_BITS))]
                        if skip & _END_OF_BLOCK and index + (skip >> 8 & 127) < 64:
                            reader = _consumed(stream, reader, skip)
                            break
                    code = next_code(reader, table + uint64(TABLE))
                    reader, is_valid, run, size, value = code
                    if not size and run != 15:
                        break
                    index += run + 1
                    is_valid &= index <= 64
                    if is_detailed:
                        place = uint64(index - 1 & 63)
                        value *= quantisation[channel, place]
                        is_valid &= abs(value) <= 32767
                        sums[_SUM_OF[place]] += value * _WEIGHT_OF[place]
                dc = predictions[channel] * quantisation[channel, 0]
                if not is_valid or abs(dc) > 4000 or abs(predictions[channel]) > 4000:
                    return False
                sample = min(max(((dc + 4) >> 3) + 128, 0), 255)
                if channel == 0:
                    planes[0, top + (block >> (across - 1)), left + (block & (across - 1))] = sample
                elif is_detailed:
                    sums[0] = dc
                    if not _quadrants(sums, planes[channel], top, left):
                        return False
                    sums[:] = 0
                else:
                    planes[channel, top, left] = sample
                    planes[channel, top + down - 1, left + across - 1] = sample
            if 8 * np.int64(reader[0]) - np.int64(reader[2]) > 8 * ends[part]:
                return False
        if (
            part < len(ends) - 1
            and 8 * (ends[part] - np.int64(reader[0])) + np.int64(reader[2]) >= 8
        ):
            return False
    return True


@kernel
def to_rgb(planes: Any, rgb: Any) -> None:
    """JFIF's conversion, rounded as libjpeg does. OpenCV's differs by a grey level."""
    for y in range(rgb.shape[0]):
        for x in range(rgb.shape[1]):
            luma = (np.int32(planes[0, y, x]) << 16) + 32768
            blue, red = np.int32(planes[1, y, x]) - 128, np.int32(planes[2, y, x]) - 128
            rgb[y, x, 0] = min(max((luma + 91881 * red) >> 16, 0), 255)
            rgb[y, x, 1] = min(max((luma - 22554 * blue - 46802 * red) >> 16, 0), 255)
            rgb[y, x, 2] = min(max((luma + 116130 * blue) >> 16, 0), 255)
