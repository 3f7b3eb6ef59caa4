"""Writers for the formats that Pillow cannot write: DNG by hand, and HEIC and AVIF through libheif."""

import ctypes
import io
import re
import struct

from PIL import Image

BYTE, ASCII, SHORT, LONG = 1, 2, 3, 4


def _directory(tags, offset):
    """A little-endian TIFF directory that is to be placed at `offset`, followed by its long values."""
    entries, values = b"", b""
    values_offset = offset + 2 + 12 * len(tags) + 4
    for tag, (kind, value) in sorted(tags.items()):
        data = (
            value if kind <= ASCII else struct.pack(f"<{len(value)}{'H' if kind == SHORT else 'I'}", *value)
        )
        field = data if len(data) <= 4 else struct.pack("<I", values_offset + len(values))
        entries += struct.pack("<HHI4s", tag, kind, len(value), field)
        values += data + bytes(len(data) % 2) if len(data) > 4 else b""
    return struct.pack("<H", len(tags)) + entries + bytes(4) + values


def _strip(size, bits, compression, photometric, offset, length):
    shorts = {258: bits, 259: [compression], 262: [photometric], 277: [len(bits)]}
    longs = {256: size[0], 257: size[1], 273: offset, 278: size[1], 279: length}
    tags = {tag: (SHORT, values) for tag, values in shorts.items()}
    return tags | {tag: (LONG, [value]) for tag, value in longs.items()}


def dng(preview, sensor_size, orientation=1, xmp=b"", as_jpeg=True, level=0):
    """A DNG with even sensor data, whose first directory is the preview."""
    coded = io.BytesIO()
    preview.save(coded, "JPEG", quality=90)
    pixels = coded.getvalue() if as_jpeg else preview.tobytes()
    sensor = struct.pack("<H", level) * (sensor_size[0] * sensor_size[1])
    second_at, pixels_at = 4096, 8192
    compression, photometric = (7, 6) if as_jpeg else (1, 2)
    first = _strip(preview.size, [8] * 3, compression, photometric, pixels_at, len(pixels)) | {
        254: (LONG, [1]),  # a preview
        271: (ASCII, b"Acme\0"),
        272: (ASCII, b"Box 2\0"),
        274: (SHORT, [orientation]),
        330: (LONG, [second_at]),  # SubIFDs
        700: (BYTE, xmp),
        36867: (ASCII, b"2021:03:04 05:06:07\0"),  # DateTimeOriginal
        50706: (BYTE, b"\1\4\0\0"),  # DNGVersion
    }
    second = _strip(sensor_size, [16], 1, 32803, pixels_at + len(pixels), len(sensor)) | {
        254: (LONG, [0]),
        33421: (SHORT, [2, 2]),  # the colour filter's size and pattern
        33422: (BYTE, b"\0\1\1\2"),
    }
    head = (b"II*\0\x08\0\0\0" + _directory(first, 8)).ljust(second_at, b"\0") + _directory(second, second_at)
    return head.ljust(pixels_at, b"\0") + pixels + sensor


class _HeifError(ctypes.Structure):
    _fields_ = [("code", ctypes.c_int), ("subcode", ctypes.c_int), ("message", ctypes.c_char_p)]


class _HeifOptions(ctypes.Structure):
    _fields_ = [
        ("flags", ctypes.c_uint8 * 4),
        ("named_profile", ctypes.c_void_p),
        ("leaves_out_named_profile", ctypes.c_uint8),
        ("orientation", ctypes.c_int),
    ]


def write_heif(path, image, thumbnail=None, orientation=1, exif=b"", xmp=b"", icc_profile=b""):
    """AVIF if the path ends in .avif, and otherwise HEIC. Raises OSError if libheif cannot write it."""
    heif = ctypes.CDLL("libheif.so.1")
    heif.heif_context_alloc.restype = heif.heif_image_get_plane.restype = ctypes.c_void_p

    def call(name, *arguments, gives=False):
        function, result = heif[f"heif_{name}"], ctypes.c_void_p()
        function.restype = _HeifError
        fault = function(*arguments, ctypes.byref(result)) if gives else function(*arguments)
        if fault.code:
            raise OSError(fault.message.decode())
        return result

    def encode(picture):
        rgb, interleaved, stride = 1, 10, ctypes.c_int()
        pixels = call("image_create", *picture.size, rgb, interleaved + (picture.mode == "RGBA"), gives=True)
        call("image_add_plane", pixels, interleaved, *picture.size, 8)
        plane = heif.heif_image_get_plane(pixels, interleaved, ctypes.byref(stride))
        rows = picture.tobytes("raw", picture.mode, stride.value)
        ctypes.memmove(plane, rows, len(rows))
        if icc_profile:
            call(
                "image_set_raw_color_profile", pixels, b"prof", icc_profile, ctypes.c_size_t(len(icc_profile))
            )
        return call("context_encode_image", context, pixels, encoder, options, gives=True)

    heif.heif_encoding_options_alloc.restype = ctypes.POINTER(_HeifOptions)
    options = heif.heif_encoding_options_alloc()
    options.contents.orientation = orientation
    is_avif = path.suffix == ".avif"
    context = ctypes.c_void_p(heif.heif_context_alloc())
    encoder = call("context_get_encoder_for_format", context, 4 if is_avif else 1, gives=True)
    call("encoder_set_lossy_quality", encoder, 80 if is_avif else 50)
    call("encoder_set_parameter", encoder, *((b"speed", b"8") if is_avif else (b"preset", b"ultrafast")))
    primary = encode(image)
    if thumbnail:
        call("context_assign_thumbnail", context, encode(thumbnail), primary)
    for kind, block in (("exif", exif), ("XMP", xmp)):
        if block:
            call(f"context_add_{kind}_metadata", context, primary, block, len(block))
    call("context_write_to_file", context, bytes(path))
    heif.heif_context_free(context)
    if orientation > 4:
        # libheif 1.15 writes the turn first and then the turned size, which later versions refuse to read.
        turn_then_size = rb"(?s)(\0\0\0\x09irot[\x01\x03])(\0\0\0\x14ispe\0{4})(.{4})(.{4})"
        path.write_bytes(re.sub(turn_then_size, rb"\2\4\3\1", path.read_bytes()))


def exif_block():
    """A camera, a date, and a place at 33.865 south, 151.21 east."""
    exif = Image.Exif()
    exif.update({271: "Acme", 272: "Box 2", 0x8769: {36867: "2021:03:04 05:06:07"}})
    exif[0x8825] = {1: "S", 2: (33.0, 51.0, 54.0), 3: "E", 4: (151.0, 12.0, 36.0)}
    return exif.tobytes()
