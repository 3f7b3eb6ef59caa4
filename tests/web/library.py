"""Writes the browser tests' photos, whose names and labels would do harm if they were taken for markup."""

import shutil
import sys
from pathlib import Path

import covers
import pictures
from PIL import ImageEnhance

folder = Path(sys.argv[1])
for name, kind, views in (
    ("taught/<img src=x onerror=alert(1)>", "cog", range(8)),
    ("taught/medal", "medal", range(8)),
    ("new/cogs", "cog", range(20, 23)),
    ("new/medals", "medal", range(20, 22)),
):
    (folder / name).mkdir(parents=True)
    for view in views:
        pictures.thing(kind, view).save(folder / name / f"{view}\"'><script>alert(2)<.jpg", quality=90)

trip = folder / "new/trip"
trip.mkdir()
for number in range(2):
    pictures.scene(number, (480, 360)).save(trip / f"{number}.jpg", quality=90)
shutil.copy(trip / "0.jpg", trip / "0 <b>copy.jpg")
ImageEnhance.Brightness(pictures.scene(1, (320, 240))).enhance(1.2).save(trip / "1 small.jpg")
pictures.thing("cog", 50).save(folder / "<i>query.jpg")

covers.cover("tea").save(folder / "tea.jpg", quality=90)
twice = [("tea", covers.pose(170, 240, 0.8, 20)), ("tea", covers.pose(480, 240, 0.6))]
covers.arrange(pictures.scene("table", covers.SIZE), twice).save(folder / "shelf.jpg", quality=90)
