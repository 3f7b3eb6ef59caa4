"""Writes what scripts/check-fresh gives the installed package: the demo, and a view in optional formats."""

import sys
from pathlib import Path

from PIL import Image

import containers
import pictures

folder = Path(sys.argv[1])
pictures.write_demo(folder)
view = Image.open(folder / "new-view.jpg")
(folder / "formats").mkdir()
view.save(folder / "formats/view.webp", quality=90)
for suffix in "heic", "avif":
    containers.write_heif(folder / f"formats/view.{suffix}", view)
