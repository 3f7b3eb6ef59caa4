"""The eval command: its splits, figures and reports."""

import collections
import json
import shutil

import numpy as np
import pictures
import vectors
from harness import Case

KINDS = ("badge", "cog", "medal")


def mean(values):
    return float(np.mean(list(values)))


class OnVectors(Case):
    """Overlapping clusters of imported vectors, so that there are mistakes to count."""

    def fill(self, sizes, spread=1.2, dtype="i1", metric="l2"):
        self.photo("unlabelled.jpg")
        self.index(".")
        rng = np.random.default_rng(1)
        classes = np.repeat(np.arange(len(sizes)), sizes)
        rows = rng.normal(size=(len(sizes), 12))[classes] + spread * rng.normal(size=(len(classes), 12))
        self.rows = (rows * 16).clip(-127, 127).astype(dtype)
        self.ids = vectors.add(self.db, self.rows, kind="made", metric=metric)
        labels = json.dumps({i: f"class {c}" for i, c in zip(self.ids, classes)})
        self.sql("INSERT INTO image_labels SELECT key, value, 'user' FROM json_each(?)", labels)

    def evaluate(self, *words, **options):
        (line,) = self.json("eval", "--descriptor", "made", "--all", *words, **options)
        return line

    def check_classification(self, line):
        tested = [answer for answer in line["answers"] if answer["fold"]]
        right = [a for a in tested if a["candidate"] in a["labels"]]
        self.assertTrue(0 < len(right) < len(tested))
        self.assertAlmostEqual(line["accuracy"], len(right) / len(tested), 6)
        self.assertAlmostEqual(line["named_accuracy"], sum(not a["unknown"] for a in right) / len(tested), 6)
        precisions = []
        for result in line["classes"]:
            relevant = {a["image_id"] for a in tested if result["label"] in a["labels"]}
            assigned = {a["image_id"] for a in tested if result["label"] == a["candidate"]}
            precisions.append(len(relevant & assigned) / max(len(assigned), 1))
            self.assertEqual((result["tested"], result["predicted"]), (len(relevant), len(assigned)))
            self.assertEqual(result["right"], len(relevant & {a["image_id"] for a in right}))
        self.assertAlmostEqual(line["average_precision"], mean(precisions), 6)
        wrong = [a for a in tested if a["candidate"] not in a["labels"]]
        pairs = collections.Counter((label, a["candidate"]) for a in wrong for label in a["labels"])
        self.assertEqual({(c["label"], c["taken_for"]): c["count"] for c in line["confusions"]}, pairs)
        self.assertEqual(line["confusions"][0]["count"], max(pairs.values()))
        self.assertCountEqual([m["image_id"] for m in line["mistakes"]], [a["image_id"] for a in wrong])

    def check_retrieval(self, line, rows):
        answers, precisions = line["answers"], []
        for query, row in zip(answers, rows):
            ranked = [answers[i] for i in np.argsort(((rows - row) ** 2).sum(1), kind="stable")]
            hits = [bool({*a["labels"]} & {*query["labels"]}) for a in ranked if a["group"] != query["group"]]
            precisions.append(mean((i + 1) / (rank + 1) for i, rank in enumerate(np.flatnonzero(hits))))
        self.assertAlmostEqual(line["retrieval_map"], mean(precisions), 5)

    def test_figures_match_an_independent_computation(self):
        self.fill([120, 90, 50, 25, 10])
        self.sql("INSERT INTO image_labels SELECT id, 'also', 'user' FROM images WHERE id % 9 = 0")
        self.sql("UPDATE images SET capture_id = id / 4 WHERE id BETWEEN 20 AND 150")
        for split in ([], ["--folds", 4], ["--train-share", 0.7]):
            line = self.evaluate(*split)
            self.check_classification(line)
            frames = {(a["image_id"] // 4, a["fold"]) for a in line["answers"] if 20 <= a["image_id"] <= 150}
            self.assertEqual(len(frames), len(dict(frames)))
        self.check_retrieval(line, self.rows.astype(float))

    def test_retrieval_uses_the_metric_of_the_kind(self):
        self.fill([40, 30, 20], dtype="f4", metric="cosine")
        self.check_retrieval(self.evaluate(), self.rows / np.linalg.norm(self.rows, axis=1, keepdims=True))

    def test_the_seed_alone_decides_the_split(self):
        self.fill([30, 30])
        line = self.evaluate("--threads", 1)
        self.assertEqual((line["training"][0]["examples"], line["tested"]), (24, 36))
        self.assertEqual(line, self.evaluate("--threads", 3))
        other = self.evaluate("--seed", 1)
        self.assertNotEqual([a["fold"] for a in line["answers"]], [a["fold"] for a in other["answers"]])

    def test_the_tested_side_does_not_reach_training(self):
        self.fill([60, 60, 60], dtype="f4")
        before = self.evaluate("--test", "image_id % 2 = 0")
        huge = np.full(12, 1e6, "f4").tobytes()
        self.sql("UPDATE vectors SET vector = ? WHERE image_id > 1 AND image_id % 4 = 0", huge)
        after = self.evaluate("--test", "image_id % 2 = 0")
        self.assertEqual(before["training"], after["training"])
        unchanged = [[a for a in line["answers"] if a["image_id"] % 4 == 2] for line in (before, after)]
        self.assertEqual(*unchanged)

    def test_planted_labels_are_found_on_both_sides(self):
        self.fill([80, 80, 80, 80], spread=0.3)
        planted = self.ids[5:240:30]
        self.sql(f"UPDATE image_labels SET label = 'class 3' WHERE image_id IN {tuple(planted)}")
        for split in (["--folds", 3], []):
            line = self.evaluate(*split)
            self.assertCountEqual([suspect["image_id"] for suspect in line["suspects"]], planted)
        self.assertEqual({a["fold"] for a in line["answers"] if a["image_id"] in planted}, {0, 1})
        self.assertIn(b"Likely wrong labels", self.stipple("eval", "--descriptor", "made").stdout)

    def test_labels_that_cannot_be_tested_are_named(self):
        self.fill([1, 6, 10, 10], spread=0.2)
        self.sql("UPDATE images SET capture_id = 1 WHERE id BETWEEN ? AND ?", self.ids[1], self.ids[6])
        for split, tested in (([], 12), (["--folds", 3], 20)):
            line = self.evaluate(*split)
            self.assertEqual((line["tested"], line["accuracy"]), (tested, 1))
            self.assertIn("one example: class 0", line["notes"][0])
            self.assertIn("a single capture, or copies of one picture: class 1", line["notes"][1])

    def test_one_example_of_each_label_gives_no_figures(self):
        self.fill([1] * 7)
        line = self.evaluate()
        self.assertEqual(
            [line[key] for key in ("accuracy", "average_precision", "retrieval_map")], [None] * 3
        )
        text = self.stipple("eval", "--descriptor", "made", "--folds", 2).stdout.decode()
        self.assertIn("nothing could be tested", text)
        self.assertIn("7 labels cannot be tested", text)

    def test_a_single_label(self):
        self.fill([10])
        self.assertIn("only one label", self.evaluate()["notes"][0])

    def test_labels_that_were_not_taught_are_strangers(self):
        self.fill([40, 40, 40, 20], spread=0.2)
        line = self.evaluate("--test", f"image_id % 4 = 0 OR image_id >= {self.ids[120]} -- all of class 3")
        self.assertEqual((line["tested"], line["strangers"], line["accuracy"]), (30, 20, 1))
        refused = [answer["unknown"] for answer in line["answers"][120:]]
        self.assertAlmostEqual(line["strangers_refused"], mean(refused), 6)
        self.assertEqual(len(line["mistakes"]), refused.count(False))
        self.assertEqual(line["retrieval_queries"], 50)

    def test_the_page_is_bounded(self):
        self.fill([3] * 300)
        self.stipple("eval", "--descriptor", "made", "--kernel", "nearest", "--html", "page.html")
        page = (self.folder / "page.html").read_text()
        self.assertEqual(page.count('scope="col"'), 100)
        self.assertLess(page.count("<figure"), 200)

    def test_mistakes_in_use(self):
        self.fill([5, 5])
        self.assertIn("no labelled photo", self.fails("eval"))
        self.assertIn("no descriptor called", self.fails("eval", "--descriptor", "other"))
        self.assertIn("only one of", self.fails("eval", "--folds", 2, "--test", "1", status=2))
        self.assertIn("--folds", self.fails("eval", "--folds", 1, status=2))
        for test, message in (("1", "nothing is left"), ("0", "picks no labelled"), ("1) OR (1", "is wrong")):
            self.assertIn(message, self.fails("eval", "--descriptor", "made", "--test", test))
        self.fails("--db", "absent.db", "eval")
        self.assertFalse((self.folder / "absent.db").exists())


class OnPictures(Case):
    def test_answers_are_those_of_train_and_classify(self):
        self.things("things", KINDS, 8)
        self.index("things", "--label-from", "folder")
        for options in (["--seed", 3], ["--descriptor", "sdpf", "--kernel", "gaussian", "--always-name"]):
            (line,) = self.json("eval", "--all", *options)
            tested = [answer for answer in line["answers"] if answer["fold"]]
            ids = tuple(answer["image_id"] for answer in tested)
            (trained,) = self.json("train", "--where", f"image_id NOT IN {ids}", *options)
            self.assertEqual(trained, trained | line["training"][0])
            self.stipple("classify", "--where", f"image_id IN {ids}")
            theirs = {
                row[0]: row[1:]
                for row in self.sql("SELECT image_id, candidate, confidence, label FROM predictions")
            }
            for ours in tested:
                candidate, confidence, label = theirs[ours["image_id"]]
                self.assertEqual((ours["candidate"], ours["unknown"]), (candidate, label is None))
                self.assertAlmostEqual(ours["confidence"], confidence, 5)

    def test_copies_stay_on_one_side(self):
        for name in (f"{label}/{number}" for label in "ab" for number in range(5)):
            original = self.save(f"{name}.jpg", pictures.scene(name, (400, 300)), quality=92)
            shutil.copy(original, self.folder / f"{name}-exact.jpg")
            self.save(f"{name}-small.jpg", pictures.scene(name, (400, 300)).resize((240, 180)), quality=60)
        self.index(".", "--label-from", "folder")
        for split in ([], ["--folds", 5]):
            (line,) = self.json("eval", "--all", *split)
            self.assertEqual((line["images"], line["groups"]), (20, 10))
            sides = {(a["path"].removeprefix(f"{self.folder}/")[:3], a["fold"]) for a in line["answers"]}
            self.assertEqual(len(sides), 10)
        (line,) = self.json("eval", "--test", "path LIKE '%/0-exact.jpg'")
        self.assertEqual((line["tested"], line["left_out"], line["training"][0]["examples"]), (2, 2, 16))

    def test_a_read_only_catalogue(self):
        self.things("things", KINDS, 5)
        self.index("things", "--label-from", "folder")
        shutil.rmtree(self.folder / "things")
        before = self.db.read_bytes()
        self.db.chmod(0o444)
        self.folder.chmod(0o555)
        self.addCleanup(self.folder.chmod, 0o755)
        text = self.stipple("eval", "--descriptor", "sdpf2+sdpf", unprivileged=True).stdout.decode()
        self.assertIn("15 images of 3 labels, by sdpf2+sdpf: trained on ", text)
        self.assertRegex(self.fails("eval", "--descriptor", "pca-bow", unprivileged=True), "read.?only")
        self.assertEqual(self.db.read_bytes(), before)

    def test_a_descriptor_is_learnt_if_need_be(self):
        self.things("things", KINDS, 3)
        self.index("things", "--label-from", "folder")
        (line,) = self.json("eval", "--descriptor", "pca-bow", "--always-name", "--whitening", 0)
        self.assertEqual(line["training"][0]["kernel"], "gaussian")
        self.assertEqual(line["tested"] + line["training"][0]["examples"], 9)
        self.assertEqual(self.sql("SELECT count(*) FROM models"), [(0,)])

    def test_the_page(self):
        hostile = "<img src=x onerror=alert(1)>\"'"
        paths = self.things("things", KINDS, 10)
        self.index("things", "--label-from", "folder")
        paths[0].rename(self.folder / "things" / "cog" / f"{hostile}.jpg")
        self.index()
        self.stipple("label", "rename", "cog", hostile)
        (line,) = self.json("eval", "--folds", 3, "--html", "page.html")
        page = (self.folder / "page.html").read_text()
        self.assertNotIn("<img src=x", page)
        self.assertIn("&#60;img src=x", page)
        self.assertIn("Confusion matrix", page)
        self.assertTrue(line["mistakes"])
        self.assertEqual(page.count("data:image/jpeg"), 2 * (len(line["mistakes"]) + len(line["suspects"])))
