"""Training on vectors that were made elsewhere."""

import numpy as np
import vectors
from harness import Case


class ImportedVectors(Case):
    def predictions(self, rows, metric):
        """Teaches three classes in turn on the first 60 rows, and gives what is said of the others."""
        self.index(self.photo("a.jpg"))
        ids = vectors.add(self.db, rows.astype("f4"), kind="theirs", metric=metric)
        for number in range(3):
            where = f"image_id BETWEEN {ids[0]} AND {ids[59]} AND (image_id - {ids[0]}) % 3 = {number}"
            self.stipple("label", "add", number, "--where", where)
        self.stipple("label", "add", "no such vector", "a.jpg")
        self.assertEqual(self.json("train", "--descriptor", "theirs")[0]["examples"], 60)
        self.assertEqual(self.json("classify", "--where", "true")[0]["skipped"], 1)
        self.assertEqual(self.json("classify", f"row-{ids[1]}")[0]["label"], "1")
        return [label for (label,) in self.sql("SELECT label FROM predictions ORDER BY image_id")[60:]]

    def test_directions_of_any_length_under_the_cosine_metric(self):
        rng = np.random.default_rng(1)
        centres = rng.normal(size=(4, 300))[[0, 1, 2] * 21 + [3]]
        rows = (centres + rng.normal(scale=0.5, size=centres.shape)) * 10.0 ** rng.uniform(-4, 4, (64, 1))
        self.assertEqual(self.predictions(rows, "cosine"), ["0", "1", "2", None])

    def test_short_vectors_that_differ_only_in_length(self):
        sizes = np.array([1, 2, 3] * 21 + [-3])[:, None]
        rows = 1e4 * (sizes + np.random.default_rng(1).normal(scale=0.1, size=(64, 4)))
        self.assertEqual(self.predictions(rows, "l2"), ["0", "1", "2", None])
