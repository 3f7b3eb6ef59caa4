"""describe --explain"""

from PIL import Image, ImageStat

from harness import Case

AMBER = (255, 176, 32)


def panel(sheet, number):
    left, top = 21 + (number - 1) % 4 * 405, 73 + (number - 1) // 4 * 457
    return sheet.crop((left, top, left + 384, top + 384))


class Explain(Case):
    def explain(self, image):
        (self.folder / "out.png").unlink(missing_ok=True)
        self.stipple("describe", self.save("in.png", image), "--explain", "out.png")
        with Image.open(self.folder / "out.png") as sheet:
            return sheet.convert("RGB")

    def test_it_shows_each_stage_where_the_object_is(self):
        image = Image.new("RGB", (128, 128))
        image.paste((200, 150, 60), (16, 72, 48, 104))
        sheet = self.explain(image)
        self.assertEqual(panel(sheet, 1).tobytes(), image.resize((384, 384), Image.NEAREST).tobytes())
        self.assertEqual({value for _, colour in panel(sheet, 2).getcolors() for value in colour}, {0, 255})
        for number in (2, 3, 4, 8):
            inside = ImageStat.Stat(panel(sheet, number).crop((48, 216, 144, 312))).mean[0]
            self.assertGreater(
                inside, ImageStat.Stat(panel(sheet, number).crop((240, 0, 384, 144))).mean[0] + 10
            )
        for number in (5, 6):
            near_the_middle = panel(sheet, number).crop((86, 254, 106, 274))
            self.assertIn(AMBER, [colour for _, colour in near_the_middle.getcolors(400)])
        self.assertFalse(self.db.exists())

    def test_pictures_with_no_point_or_one(self):
        image = Image.new("RGB", (128, 128))
        plain = self.explain(image)
        self.assertEqual(len(panel(plain, 6).getcolors()), 1)
        image.paste((255, 255, 255), (2, 2, 4, 4))
        self.assertEqual(panel(self.explain(image), 6).getpixel((9, 9)), AMBER)

    def test_it_never_writes_over_a_photo(self):
        first, second = self.photo("a.png"), self.photo("b.png")
        before = first.read_bytes()
        self.assertIn("never overwritten", self.fails("describe", "--explain", first, second))
        self.assertIn("never overwritten", self.fails("describe", "--explain", first, first))
        self.assertEqual(first.read_bytes(), before)

    def test_it_replaces_its_own_drawing(self):
        drawings = set()
        for name in ("a.jpg", "b.jpg"):
            self.stipple("describe", self.photo(name), "--explain", "stages.png")
            with Image.open(self.folder / "stages.png") as drawing:
                drawings.add(drawing.tobytes())
        self.assertEqual(len(drawings), 2)

    def test_mistakes_are_named(self):
        photo = self.photo("a.jpg")
        self.assertIn("one image", self.fails("describe", photo, photo, "--explain", "out.png", status=2))
        self.assertIn(
            "no/out.png: cannot be written: No such file",
            self.fails("describe", photo, "--explain", "no/out.png"),
        )
        self.assertIn("gone.jpg", self.fails("describe", "gone.jpg", "--explain", "out.png"))
        self.assertFalse((self.folder / "out.png").exists())
