"""Merging catalogues, and the small one that is exported for a board."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy
import pictures
from harness import ENVIRONMENT, PROGRAM, SOURCE, Case

CONTENTS = [
    "SELECT path, folder, hash, state, width, bytes, taken_at, vector FROM photos",
    "SELECT path, label, source FROM photo_labels",
    "SELECT hash, kind, vector FROM descriptors JOIN images ON id = image_id",
    "SELECT hash, jpeg FROM thumbnails JOIN images ON id = image_id",
    "SELECT * FROM problems",
]


class Merge(Case):
    def contents(self, name="stipple.db"):
        return [sorted(self.sql(query, db=self.folder / name), key=repr) for query in CONTENTS]

    def shard(self, name, *words):
        self.stipple(f"--db={name}", *words)

    def test_shards_equal_one_catalogue_and_repeating_changes_nothing(self):
        names = [f"{n}.db" for n in range(12)]
        for n, name in enumerate(names):
            self.photo(f"p/{n}/own.jpg")
            self.photo(f"p/{n}/copy.jpg", seed=1)
            (self.folder / f"p/{n}/broken.jpg").write_bytes(b"")
            self.shard(name, "index", f"p/{n}", "--label-from=folder")
        self.shard("whole.db", "index", "p", "--label-from=folder")
        sources = [(self.folder / name).read_bytes() for name in names]
        counts = self.json("merge", *names)[0]
        self.assertEqual((counts["photos"], counts["images"], counts["labels"]), (24, 13, 24))
        self.assertEqual(self.contents(), self.contents("whole.db"))
        self.assertFalse(any(self.json("merge", *names, "stipple.db")[0].values()))
        self.assertEqual(self.index(), {"unchanged": 24, "problems": 12})
        self.assertEqual(self.contents(), self.contents("whole.db"))
        self.assertEqual([(self.folder / name).read_bytes() for name in names], sources)
        self.stipple("check")

    def test_edits_hold_in_either_order(self):
        self.photo("cats/a.jpg")
        for name in ("a.db", "b.db"):
            self.shard(name, "index", "cats", "--label-from=folder", "--label=given")
        self.shard("a.db", "label", "remove", "cats", "--all")
        self.shard("a.db", "label", "remove", "given", "--all")
        self.shard("b.db", "label", "add", "old", "--all")
        for order in (["a.db", "b.db"], ["b.db", "a.db"]):
            self.db.unlink(missing_ok=True)
            for _ in range(2):
                self.stipple("merge", *order)
                self.assertEqual([label for _, label in self.labels()], ["given", "old"])
        self.stipple("label", "remove", "given", "--all")
        self.stipple("label", "rename", "old", "new")
        self.stipple("merge", "a.db", "b.db")
        self.index()
        self.assertEqual(self.labels(), [("cats/a.jpg", "new")])

    def test_two_pictures_at_one_path_both_keep_their_labels(self):
        for name in "ab":
            path = self.photo("p/x.jpg", seed=name)
            self.shard(f"{name}.db", "index", "p", f"--label={name}")
        self.assertEqual([self.json("merge", "a.db", "b.db")[0]["renamed"] for _ in range(2)], [1, 0])
        (first, second) = self.sql("SELECT path, label FROM photo_labels ORDER BY 2")
        self.assertEqual(first, (str(path), "a"))
        self.assertRegex(second[0], f"^merged:[0-9a-f]+:{re.escape(str(path))}$")
        self.stipple("check")

    def test_an_imported_kind_with_a_built_in_name_stays_imported(self):
        self.photo("photos/a.jpg")
        source, computed = self.folder / "source.db", self.folder / "computed.db"
        self.stipple("index", "photos", "--db", source)
        self.sql("INSERT INTO descriptor_kinds VALUES (NULL, 'pca-bow', 0, 'int8', 2, 'l2')", db=source)
        self.sql("INSERT INTO descriptors VALUES (1, 'pca-bow', x'0304')", db=source)
        self.stipple("merge", source)
        self.assertEqual(self.sql("SELECT vector FROM descriptors WHERE kind = 'pca-bow'"), [(b"\3\4",)])
        self.stipple("index", "photos", "--descriptor", "pca-bow", "--db", computed)
        self.assertIn("use another name", self.fails("merge", source, "--db", computed))

    def test_imported_kinds_and_all_or_nothing(self):
        for name, length in (("a", 3), ("b", 3), ("c", 4)):
            numpy.save(self.folder / name, numpy.ones((2, length)))
            self.shard(f"{name}.db", "import", "npy", f"{name}.npy", "--descriptor=clip")
        for bad in ("gone.db", "a.npy"):
            self.assertIn(bad, self.fails("merge", "a.db", bad))
        self.assertFalse(self.db.exists() or (self.folder / "gone.db").exists())
        self.stipple("merge", "a.db")
        before = self.db.read_bytes()
        self.assertIn("c.db: its 'clip' vectors have 4", self.fails("merge", "b.db", "c.db"))
        self.sql("UPDATE vectors SET vector = x'00'", db=self.folder / "a.db")
        self.assertIn("wrong size", self.fails("merge", "b.db", "a.db"))
        self.assertEqual(self.db.read_bytes(), before)
        self.stipple("merge", "b.db")
        self.assertEqual(len(self.json("similar", "b.npy:0", "--descriptor=clip")[0]["matches"]), 3)

    def test_other_vocabularies_and_versions_are_described_again_and_models_follow(self):
        for kind in ("mug", "cog"):
            paths = self.things("p", [kind], 4)
            self.shard(f"{kind}.db", "index", f"p/{kind}", "--label-from=folder", "--descriptor=pca-bow")
        self.shard("mug.db", "train", "--model=parts", "--descriptor=pca-bow")
        self.sql("UPDATE descriptor_kinds SET version = 999 WHERE kind = 'sdpf'", db=self.folder / "cog.db")
        self.sql("UPDATE vectors SET vector = zeroblob(256) WHERE kind_id = 2", db=self.folder / "cog.db")
        shutil.rmtree(self.folder / "p/mug")
        self.assertEqual(self.json("merge", "mug.db", "cog.db")[0]["models"], 1)
        counts = self.sql("SELECT kind, count(DISTINCT vector) FROM descriptors GROUP BY 1")
        self.assertEqual(counts, [("pca-bow", 8), ("sdpf", 8), ("sdpf2", 8)])
        match = self.json("similar", shutil.copy(paths[0], self.folder), "--descriptor=pca-bow")[0][
            "matches"
        ][0]
        self.assertEqual((match["path"], match["distance"]), (str(paths[0]), 0))
        self.assertEqual(self.json("classify", "--model=parts", paths[0])[0]["candidates"][0]["label"], "cog")

    def test_captures_and_backgrounds_reach_a_merge_and_a_board(self):
        table = self.save("table.jpg", pictures.scene("table", (160, 160)))
        for kind in ("mug", "cog"):
            film = b"".join(path.read_bytes() for path in self.things("p", [kind], 3))
            self.stipple(f"--db={kind}.db", "learn", kind, "-", stdin=film)
        self.shard("cog.db", "learn", "--background", table)
        for _ in range(2):
            self.assertEqual(self.json("merge", "mug.db", "cog.db")[0]["renamed"], 0)
        self.stipple("export", "board", "pi.db")
        query = "SELECT label, hash FROM captures JOIN photos ON capture_id = id ORDER BY 1, 2"
        frames = self.sql(query, db=self.folder / "cog.db") + self.sql(query, db=self.folder / "mug.db")
        self.assertEqual(len(frames), 6)
        for db in (self.db, self.folder / "pi.db"):
            self.assertEqual(self.sql(query, db=db), frames)
            counts = self.sql(
                "SELECT count(*) FROM captures UNION ALL SELECT count(*) FROM backgrounds", db=db
            )
            self.assertEqual(counts, [(2,), (1,)])
            self.assertTrue(self.json("--db", db, "classify", table)[0]["empty"])

    def test_decisions_about_copies_stay_apart(self):
        for name in "ab":
            self.things("p", [name], 2)
            self.shard(f"{name}.db", "index", f"p/{name}")
            self.sql("INSERT INTO not_copies VALUES (1, 1), (1, 2)", db=self.folder / f"{name}.db")
        for _ in range(2):
            self.stipple("merge", "a.db", "b.db")
            self.assertEqual(
                self.sql("SELECT * FROM not_copies ORDER BY 1, 2"), [(1, 1), (1, 2), (2, 3), (2, 4)]
            )

    def test_every_table_is_merged_or_left_out_on_purpose(self):
        self.photo("a.jpg")
        self.index("a.jpg")
        code = "".join(
            (SOURCE / "engine" / name).read_text() for name in ("exchange/merge_sql.c", "db/images.h")
        )
        made_again = {
            "arrivals",
            "burst_files",
            "compositions",
            "grouped_files",
            "descriptor_kinds",
            "vocabularies",
            "vector_stamps",
            "packed_chunks",
            "packed_slices",
            "keypoint_segments",
            "keypoint_blocks",
            "changed_keypoints",
        }
        of_models = {"models", "model_labels", "model_data", "label_clock", "predictions", "evaluations"}
        of_removals = {"removed_files", "removed_file_labels", "passed_labels"}  # undone where they were made
        for (table,) in self.sql("SELECT name FROM sqlite_schema WHERE type = 'table'"):
            if table not in {"sqlite_sequence", *made_again, *of_models, *of_removals}:
                self.assertTrue(f"FROM {table}" in code, table)

    def test_the_recipe_for_shards(self):
        self.things("archive", ["2022", "it's 2023", "2024"], 2)
        self.photo("archive/loose.jpg")
        recipe = re.search(r"```sh\n(mkdir -p shards.*?)```", (SOURCE / "docs/exchange.md").read_text(), re.S)
        path = f"{Path(PROGRAM).parent}:{os.environ['PATH']}"
        settings = ENVIRONMENT | {"PATH": path, "HOME": str(self.folder)}
        for _ in range(2):
            subprocess.run(
                ["bash", "-ec", recipe[1]], cwd=self.folder, env=settings, check=True, capture_output=True
            )
        self.shard("whole.db", "index", "archive")
        self.assertEqual(len(self.contents("all.db")[0]), 7)
        self.assertEqual(self.contents("all.db"), self.contents("whole.db"))


class Board(Case):
    def setUp(self):
        super().setUp()
        kinds = ["mug", "bolt a", "bolt b", "secret"]
        self.things("p", kinds, 6)
        self.photo("private/holiday.jpg")
        self.index("p", "--label-from=folder")
        self.index("private")
        self.queries = [self.save(f"{kind}.jpg", pictures.thing(kind, 99)) for kind in kinds]

    def test_the_same_answers_from_read_only_storage(self):
        self.stipple("train", "--model=parts", "--where=path NOT LIKE '%/0.jpg'")
        (self.folder / "card").mkdir()
        counts = self.json("export", "board", "card/pi.db", "--model=parts")
        self.assertEqual(counts, [{"labels": 4, "examples": 20, "trained": False}])
        shutil.rmtree(self.folder / "p")
        (self.folder / "card/pi.db").chmod(0o444)
        (self.folder / "card").chmod(0o555)
        theirs = self.json("--db=card/pi.db", "classify", *self.queries, unprivileged=True)
        ours = self.json("classify", "--model=parts", *self.queries)
        for key in ("label", "candidates"):
            self.assertEqual([answer[key] for answer in theirs], [answer[key] for answer in ours])
        self.stipple("--db=card/pi.db", "check", unprivileged=True)
        self.assertEqual(os.listdir(self.folder / "card"), ["pi.db"])

    def test_chosen_labels_and_nothing_else(self):
        self.stipple("train")
        words = ["export", "board", "pi.db", "--label=mug", "--label=bolt *"]
        self.assertEqual(self.json(*words), [{"labels": 3, "examples": 18, "trained": True}])
        answers = self.json("--db=pi.db", "classify", *self.queries[:3])
        self.assertEqual([a["candidates"][0]["label"] for a in answers], ["mug", "bolt a", "bolt b"])
        self.assertNotRegex((self.folder / "pi.db").read_bytes(), b"secret|holiday")
        self.assertIn("--force", self.fails(*words))
        self.stipple(*words, "--force")

    def test_refusals_leave_nothing(self):
        before = sorted(os.listdir(self.folder))
        for words in (["--label=mugg"], ["--model=none"], ["--where=false"]):
            self.fails("export", "board", "pi.db", *words)
        for name in ("stipple.db", "mug.jpg", "-"):
            self.fails("export", "board", name, "--force")
        self.assertEqual(sorted(os.listdir(self.folder)), before)
        self.assertTrue(self.json("export", "board", "pi.db")[0]["trained"])
