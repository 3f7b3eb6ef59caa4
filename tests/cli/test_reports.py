"""--html. The browser tests look at the pages themselves."""

from harness import Case


class Reports(Case):
    def setUp(self):
        super().setUp()
        self.first, self.second = self.things("things", ["cog"], 2)
        self.index("things", "--label", "<b>&")

    def test_it_works_with_the_disk_unplugged_and_beside_json(self):
        (self.folder / "things").rename(self.folder / "away")
        lines = self.json("similar", self.first, "gone.jpg", "--html", "page.html", status=1)
        self.assertEqual(lines, self.json("similar", self.first, "gone.jpg", status=1))
        page = (self.folder / "page.html").read_text()
        self.assertEqual(page.count("data:image/jpeg;base64,/9j/"), 2)
        self.assertIn("&#60;b&#62;&#38;", page)
        self.assertIn("gone.jpg: no such file", page)

    def test_it_never_replaces_a_photo_or_a_good_page_with_nothing(self):
        before = self.first.read_bytes()
        self.assertIn("photo", self.fails("similar", "--html", self.first, self.second))
        self.assertEqual(self.first.read_bytes(), before)
        (self.folder / "page.html").write_text("earlier")
        self.fails("classify", self.first, "--model", "typo", "--html", "page.html", "--force")
        self.fails("classify", "--where", "1", "--html", "page.html", "--force", status=2)
        self.assertEqual((self.folder / "page.html").read_text(), "earlier")
