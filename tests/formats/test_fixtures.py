"""A catalogue of each format, as write_fixture.py stored it, opens whole without its photos."""

import lzma
from pathlib import Path

import pictures
from harness import Case

HERE = Path(__file__).parent
KINDS = ("badge", "cog", "medal")


class Fixtures(Case):
    def test_the_present_format_has_one(self):
        self.index(self.photo("one.jpg"))
        self.assertTrue((HERE / f"{self.sql('PRAGMA user_version')[0][0]}.db.xz").exists())

    def test_labels_neighbours_and_predictions(self):
        for fixture in HERE.glob("*.db.xz"):
            with self.subTest(fixture.name):
                self.db.write_bytes(lzma.decompress(fixture.read_bytes()))
                self.assertEqual(self.index(), {"offline": 18})
                self.stipple("check")
                self.assert_whole()

    def assert_whole(self):
        labels = [(f"/fixture/taught/{kind}/{kind}-{view}.jpg", kind) for kind in KINDS for view in range(5)]
        self.assertEqual(
            self.labels(), sorted([*labels[:-1], ("/fixture/taught/cog/cog-0.jpg", "favourite")])
        )
        self.assertEqual(self.sql("SELECT label FROM removed_labels"), [("medal",)])
        predicted = self.sql("SELECT path, label FROM predictions JOIN photos USING (image_id) ORDER BY 1")
        self.assertEqual(predicted, [(f"/fixture/new/{kind}-20.jpg", kind) for kind in KINDS])
        self.assertFalse(self.json("status")[0]["models"][0]["stale"])
        for kind in KINDS:
            query = self.save("query.jpg", pictures.thing(kind, 20, 128), quality=90)
            self.assertEqual(self.json("classify", query)[0]["label"], kind)
            nearest = [
                Path(match["path"]).stem for match in self.json("similar", query, "-k", 6)[0]["matches"]
            ]
            self.assertEqual(nearest[0], f"{kind}-20")
            self.assertEqual({name.partition("-")[0] for name in nearest}, {kind})
