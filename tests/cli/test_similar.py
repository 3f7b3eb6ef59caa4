"""The similar command."""

import os
import shutil

import harness
import numpy as np
import vectors


class Similar(harness.Case):
    def names(self, *words, **options):
        (answer,) = self.json("similar", *words, **options)
        return [match["path"].removeprefix(f"{self.folder}/") for match in answer["matches"]]

    def test_ranks_as_brute_force_does_for_every_descriptor(self):
        paths = self.things("photos", ["mug", "key", "pen", "cap"], 10)
        self.index("photos", "--label-from", "folder")
        for kind in ("sdpf2", "sdpf", "sdpf+sdpf2"):
            described = self.json("describe", *paths, "--descriptor", kind)
            blobs = {line["path"]: np.array(line["vector"], "i1").tobytes() for line in described}
            ids = dict(self.sql("SELECT path, image_id FROM photos"))
            stored = [(ids[path], blob) for path, blob in blobs.items()]
            answers = self.json("similar", *paths, "-k", 7, "--descriptor", kind, "--threads", 2)
            self.assertEqual([answer["query"] for answer in answers], list(map(str, paths)))
            for answer in answers:
                expected = vectors.ranking(stored, blobs[answer["query"]])[1:8]
                self.assertEqual([ids[m["path"]] for m in answer["matches"]], [i for i, _ in expected])
                for match, (_, distance) in zip(answer["matches"], expected):
                    self.assertAlmostEqual(match["distance"], distance, 6)
                    self.assertEqual(match["labels"], [match["path"].split("/")[-2]])

    def test_leaves_out_the_query_but_not_its_copies(self):
        for name in ("a.jpg", "b.jpg", "c.jpg"):
            self.photo(f"photos/{name}", seed=1)
        self.photo("photos/other.jpg")
        self.index("photos")
        self.assertEqual(
            self.names("photos/../photos/b.jpg"), ["photos/a.jpg", "photos/c.jpg", "photos/other.jpg"]
        )
        self.assertEqual(self.names("photos/b.jpg", "-k", 1), ["photos/a.jpg"])
        self.assertEqual(self.names("photos/a.jpg", "--where", "path GLOB '*/c.jpg'"), ["photos/c.jpg"])

    def test_a_filter_never_costs_a_result(self):
        self.things("photos", ["near"], 30)
        far = self.things("photos", ["far"], 5)
        self.index("photos", "--label-from", "folder")
        for condition in (["--label", "far"], ["--where", "folder LIKE '%far'"]):
            names = self.names("photos/near/0.jpg", "-k", 3, *condition)
            self.assertEqual(len(names), 3)
            self.assertLess({self.folder / name for name in names}, set(far))
        self.assertEqual(self.names("photos/near/0.jpg", "--label", "absent"), [])
        self.assertIn("no such column", self.fails("similar", far[0], "--where", "colour = 1"))

    def test_images_without_files_cost_no_result(self):
        query = self.photo("photos/a.jpg")
        self.index("photos")
        ids = vectors.add(self.db, vectors.fading(1, 300))
        self.sql("DELETE FROM files WHERE path GLOB 'row-*' AND image_id % 100 <> 0")
        self.assertCountEqual(self.names(query, "-k", 5), [f"row-{i}" for i in ids if i % 100 == 0])

    def test_a_bad_query_stops_no_other(self):
        good = self.photo("photos/a.jpg")
        self.photo("photos/b.jpg")
        self.index("photos")
        (self.folder / "bad.jpg").write_text("not a picture")
        answers = self.json("similar", good, "bad.jpg", good, status=1)
        self.assertEqual(
            [sorted(answer) for answer in answers],
            [["matches", "query"], ["error", "query"], ["matches", "query"]],
        )

    def test_prints_for_people_and_for_pipelines(self):
        query = self.photo("query.jpg", seed=1)
        odd = self.photo(os.fsdecode(b"photos/new\nline\xeb.jpg"), seed=1)
        self.index("photos", "--label", "mug")
        self.assertRegex(self.stipple("similar", query).stdout, rb"\A0\.0000  /.*new\\x0aline.*  mug\n\Z")
        self.assertEqual(self.stipple("similar", query, "-0").stdout, os.fsencode(odd) + b"\0")
        self.assertEqual(self.stipple("similar", query, "--paths").stdout, os.fsencode(odd) + b"\n")

    def test_works_on_a_read_only_copy_without_the_photos(self):
        query = self.photo("query.jpg", seed=1)
        self.photo("photos/a.jpg", seed=1)
        self.index("photos")
        shutil.rmtree(self.folder / "photos")
        self.db.chmod(0o444)
        self.folder.chmod(0o555)
        self.addCleanup(self.folder.chmod, 0o755)
        self.assertEqual(self.names(query, unprivileged=True), ["photos/a.jpg"])

    def test_searches_imported_vectors_by_name(self):
        self.photo("photos/a.jpg")
        self.index("photos")
        rows = np.random.default_rng(1).normal(size=(600, 77)).astype("f4")
        ids = vectors.add(self.db, rows, "clip", "cosine")
        units = rows / np.linalg.norm(rows, axis=1, keepdims=True)
        distances = 1 - units @ units[5]
        (answer,) = self.json("similar", f"row-{ids[5]}", "--descriptor", "clip")
        nearest = distances.argsort()[1:11]
        self.assertEqual([match["path"] for match in answer["matches"]], [f"row-{ids[i]}" for i in nearest])
        np.testing.assert_allclose(
            [match["distance"] for match in answer["matches"]], distances[nearest], atol=1e-5
        )

    def test_wrong_usage_makes_no_catalogue(self):
        query = self.photo("a.jpg")
        self.fails("similar", status=2)
        self.fails("similar", query, "-k", 0, status=2)
        self.assertIn("no such catalogue", self.fails("similar", query))
        self.assertFalse(self.db.exists())
