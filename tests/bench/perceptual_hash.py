"""
The peer for indexing: the ImageHash package's phash of each file. It stores nothing.

    perceptual_hash.py PROCESSES FOLDER
"""

import multiprocessing
import sys
from pathlib import Path

import imagehash
import scipy.fftpack  # noqa: F401 (phash would otherwise load it in each process)
from PIL import Image


def phash(path):
    return imagehash.phash(Image.open(path)).hash.tobytes()


if __name__ == "__main__":
    with multiprocessing.Pool(int(sys.argv[1])) as pool:
        print(len(pool.map(phash, sorted(Path(sys.argv[2]).iterdir()))))
