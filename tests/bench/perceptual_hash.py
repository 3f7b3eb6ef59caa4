"""
The peer for indexing: the steps of ImageHash's phash (full decode, grey, 32x32, DCT) on Pillow and SciPy.
Debian has no package of ImageHash itself. This leaves out its other imports, and stores nothing.

    perceptual_hash.py PROCESSES FOLDER
"""

import multiprocessing
import sys
from pathlib import Path

import numpy
from PIL import Image
from scipy.fftpack import dct


def phash(path):
    pixels = numpy.asarray(Image.open(path).convert("L").resize((32, 32), Image.LANCZOS))
    lowest = dct(dct(pixels, axis=0), axis=1)[:8, :8]
    return numpy.packbits(lowest > numpy.median(lowest)).tobytes()


if __name__ == "__main__":
    with multiprocessing.Pool(int(sys.argv[1])) as pool:
        print(len(pool.map(phash, sorted(Path(sys.argv[2]).iterdir()))))
