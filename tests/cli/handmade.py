"""Files put together byte by byte, where no encoder writes them, or would need gigabytes to."""

import struct
import zlib


def _segment(marker, payload):
    return bytes([0xFF, marker]) + struct.pack(">H", len(payload) + 2) + payload


def _frame(marker, size, components, precision=8):
    names = b"".join(bytes([name, 0x11, 0]) for name in components)
    return _segment(marker, struct.pack(">BHHB", precision, size[1], size[0], len(components)) + names)


def _scan(components, first, last):
    names = b"".join(bytes([name, 0]) for name in components)
    return _segment(0xDA, bytes([len(components)]) + names + bytes([first, last, 0]))


def lossless_jpeg(image, interleaved=True, precision=8):
    """Each sample is predicted by the one to its left, and each size of difference has a code of 5 bits."""
    bands, width = [band.tobytes() for band in image.split()], image.width
    names = b"RGB" if len(bands) == 3 else b"\1"

    def code(band, at):
        before = band[at - 1] if at % width else band[at - width] if at else 1 << precision - 1
        difference = band[at] - before
        size = abs(difference).bit_length()
        return f"{size:05b}" + (f"{(difference - (difference < 0)) % (1 << size):0{size}b}" if size else "")

    def scan(numbers):
        bits = "".join(code(bands[number], at) for at in range(len(bands[0])) for number in numbers)
        bits += "1" * (-len(bits) % 8)
        coded = int(bits, 2).to_bytes(len(bits) // 8, "big").replace(b"\xff", b"\xff\0")
        return _scan([names[number] for number in numbers], 1, 0) + coded

    every = range(len(bands))
    table = _segment(0xC4, bytes([0, 0, 0, 0, 0, 17, *[0] * 11, *range(17)]))
    scans = scan(every) if interleaved else b"".join(scan([number]) for number in every)
    return b"\xff\xd8" + _frame(0xC3, image.size, names, precision) + table + scans + b"\xff\xd9"


def grey_jpeg_of_three_scans(size, ends=True):
    """Mid grey, in colour. A block is two codes of one bit: the same mean, and no detail."""
    steps = _segment(0xDB, b"\0" + b"\1" * 64)
    tables = b"".join(_segment(0xC4, bytes([kind, 1, *[0] * 15, 0])) for kind in (0, 0x10))
    blocks = -(-size[0] // 8) * -(-size[1] // 8)
    scans = b"".join(_scan([name], 0, 63) + bytes(blocks // 4) + b"\3" for name in (1, 2, 3))
    return b"\xff\xd8" + steps + _frame(0xC0, size, (1, 2, 3)) + tables + scans + b"\xff\xd9" * ends


def black_interlaced_png(size, level=1):
    """Of one bit a pixel, with a transparent colour that it does not use."""

    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    passes = (0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2), (0, 1, 1, 2)
    length = sum(
        len(range(y, size[1], down)) * (1 + -(-len(range(x, size[0], across)) // 8))
        for x, y, across, down in passes
    )
    header = b"IHDR" + struct.pack(">IIBBBBB", *size, 1, 0, 0, 0, 1)
    bodies = header, b"tRNS\0\1", b"IDAT" + zlib.compress(bytes(length), level), b"IEND"
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, bodies))


def animated_webp(still, size, canvas_size, corner=(0, 0)):
    """Two frames of a lossless WebP file, at `corner`, whose numbers must be even."""

    def chunk(kind, body):
        return kind + struct.pack("<I", len(body)) + body + bytes(len(body) % 2)

    def triples(*numbers):
        return b"".join(number.to_bytes(3, "little") for number in numbers)

    place = triples(corner[0] // 2, corner[1] // 2, size[0] - 1, size[1] - 1, 100)
    frames = chunk(b"ANMF", place + b"\0" + still[12:]) * 2
    header = chunk(b"VP8X", b"\x12\0\0\0" + triples(canvas_size[0] - 1, canvas_size[1] - 1))
    return chunk(b"RIFF", b"WEBP" + header + chunk(b"ANIM", bytes(6)) + frames)


def box(kind, body, version=None):
    body = body if version is None else bytes([version, 0, 0, 0]) + body
    return struct.pack(">I", len(body) + 8) + kind + body


def size_box(width, height):
    return box(b"ispe", struct.pack(">II", width, height), 0)


def grid(columns, rows, size):
    return struct.pack(">BBBBII", 0, 1, rows - 1, columns - 1, *size)


def heic(items, properties, primary=1, references=()):
    """Items are (type, data, numbers of properties), and references (type, from, *to). Both count from 1."""

    def shorts(*values):
        return struct.pack(f">{len(values)}H", *values)

    def meta(at):
        entries, places, links = b"", b"", b""
        for number, (kind, data, numbers) in enumerate(items, 1):
            entries += box(b"infe", shorts(number, 0) + kind + b"\0", 2)
            places += shorts(number, 0, 1) + struct.pack(">II", at, len(data))
            links += shorts(number) + bytes([len(numbers), *(0x80 | each for each in numbers)])
            at += len(data)
        ties = b"".join(box(kind, shorts(source, len(to), *to)) for kind, source, *to in references)
        ipma = box(b"ipma", struct.pack(">I", len(items)) + links, 0)
        boxes = [
            box(b"hdlr", bytes(4) + b"pict" + bytes(13), 0),
            box(b"pitm", shorts(primary), 0),
            box(b"iloc", b"\x44\0" + shorts(len(items)) + places, 0),
            box(b"iinf", shorts(len(items)) + entries, 0),
            box(b"iref", ties, 0) if ties else b"",
            box(b"iprp", box(b"ipco", b"".join(properties)) + ipma),
        ]
        return box(b"meta", b"".join(boxes), 0)

    head = box(b"ftyp", b"heic\0\0\0\0mif1heic")
    return head + meta(len(head) + len(meta(0)) + 8) + box(b"mdat", b"".join(item[1] for item in items))
