"""Classifying images."""

import io
import os
import shutil

import pictures
from harness import ENVIRONMENT
from PIL import Image, ImageEnhance
from taught import KINDS, Taught


def as_jpeg(path):
    file = io.BytesIO()
    with Image.open(path) as image:
        image.save(file, "JPEG")
    return file.getvalue()


class Classifying(Taught):
    def test_new_views_are_named_with_candidates_and_nearest_examples(self):
        self.teach()
        queries = [self.query(kind) for kind in KINDS]
        for kind, query, answer in zip(KINDS, queries, self.json("classify", *queries), strict=True):
            self.assertEqual((answer["path"], answer["label"]), (str(query), kind))
            confidences = [candidate["confidence"] for candidate in answer["candidates"]]
            self.assertCountEqual([candidate["label"] for candidate in answer["candidates"]], KINDS)
            self.assertEqual(confidences, sorted(confidences, reverse=True))
            self.assertTrue(0.5 < confidences[0] <= sum(confidences) <= 1.000001)
            distances = [example["distance"] for example in answer["nearest"]]
            self.assertEqual((len(distances), distances), (3, sorted(distances)))
            self.assertEqual(
                os.path.dirname(answer["nearest"][0]["path"]), str(self.folder / "photos" / kind)
            )
        self.assertRegex(self.stipple("classify", queries[0]).stdout.decode(), r"cup-100.png: cup \(\d+%\)")

    def test_strangers_are_unknown_but_other_light_is_not(self):
        self.teach()
        dim = ImageEnhance.Brightness(pictures.thing("cup", 50)).enhance(0.75).rotate(90)
        self.assertEqual(self.json("classify", self.save("dim.png", dim))[0]["label"], "cup")
        strangers = self.json("classify", *(self.photo(f"scene{n}.jpg") for n in range(10)))
        self.assertEqual([answer["label"] for answer in strangers], [None] * 10)
        self.assertLess(max(answer["candidates"][0]["confidence"] for answer in strangers), 0.5)
        self.assertIn(b"unknown; most like", self.stipple("classify", "scene0.jpg").stdout)

        self.stipple("train", "--always-name")
        self.assertIn(self.json("classify", "scene0.jpg")[0]["label"], KINDS)

    def test_a_name_is_given_exactly_where_the_confidence_reaches_the_bar(self):
        self.teach()
        queries = [self.query(kind) for kind in [*KINDS, "stranger"]] + [self.photo("scene.jpg")]
        stream = b"".join(as_jpeg(path) for path in queries)
        self.index(*queries)
        for bar, options in ((0.5, []), (0, ["--confidence", 0]), (1, ["--confidence", 1])):
            self.stipple("classify", "--where", "1", *options)
            answers = self.json("classify", *queries, *options) + self.json(
                "classify", "-", *options, stdin=stream
            )
            pairs = [(answer["label"], answer["candidates"][0]["confidence"]) for answer in answers]
            pairs += self.sql("SELECT label, confidence FROM predictions")
            for label, confidence in pairs:
                # JSON rounds a confidence, so one that shows as 1 may fall short of it.
                if confidence != 1:
                    self.assertEqual(label is not None, confidence >= bar, (bar, confidence))
            self.assertEqual(any(label is None for label, _ in pairs), bar > 0)
        self.assertIn("from 0 to 1", self.fails("classify", queries[0], "--confidence", 50, status=2))

    def test_two_labels_of_one_image_do_not_make_it_unknown(self):
        self.things("photos", KINDS, 4)
        self.index("photos", "--label-from", "folder")
        for label in ("mug", "china"):
            self.stipple("label", "add", label, "photos/cup")
        self.assertIn(self.answer("cup")["label"], ("cup", "mug", "china"))

    def test_a_bad_image_stops_no_other(self):
        self.teach(views=2)
        (self.folder / "bad.jpg").write_text("not a picture")
        answers = self.json("classify", "bad.jpg", "photos/pen/0.jpg", status=1)
        self.assertEqual([("error" in a, a.get("label")) for a in answers], [(True, None), (False, "pen")])

    def test_the_catalogue_alone_answers_alike_at_every_level(self):
        self.teach()
        queries = [self.query(kind) for kind in [*KINDS, "stranger"]]
        expected = self.json("classify", *queries)
        shutil.rmtree(self.folder / "photos")
        self.db.chmod(0o444)
        scalar = ENVIRONMENT | {"STIPPLE_CPU": "scalar"}
        self.assertEqual(self.json("classify", *queries, env=scalar, unprivileged=True), expected)

    def test_a_damaged_model_is_refused_by_name(self):
        self.teach(views=2)
        for damage in (
            "UPDATE model_data SET data = substr(data, 1, 999)",
            "UPDATE model_data SET data = x''",
            "DELETE FROM model_labels WHERE class = 3",
            "DELETE FROM model_data",
            "UPDATE models SET descriptor_stamp = 1",
        ):
            self.stipple("train", "--kernel", "nearest", "--whitening", 0, "--always-name")
            self.sql(damage)
            self.assertRegex(self.fails("classify", "photos/cup/0.jpg"), "default: .*train it again")

    def test_wrong_usage_and_missing_things(self):
        self.fails("classify", status=2)
        self.fails("classify", "a.jpg", "--where", "1", status=2)
        self.index(self.photo("a.jpg"))
        self.assertIn("no photo has a label", self.fails("classify", "a.jpg"))
        self.assertIn("no photo has a label", self.fails("train"))
        self.assertIn("no model called 'other'", self.fails("classify", "a.jpg", "--model", "other"))
        self.assertIn("has no degree", self.fails("train", "--kernel", "linear", "--degree", 2))
        self.fails("train", "--cost", 0, status=2)
