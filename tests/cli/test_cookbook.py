"""Runs every recipe in docs/cookbook.md, and holds docs/sql.md to the schema."""

import re
import subprocess
import sys

import harness
import pictures


def read_recipes():
    page = (harness.SOURCE / "docs/cookbook.md").read_text()
    return dict(re.findall(r"^## ([^\n]+)\n.*?```\w+\n(.*?)```", page, re.DOTALL | re.MULTILINE))


class Cookbook(harness.Case):
    def build_catalogue(self):
        self.things("train", ["mug", "key", "pen"], 8)
        self.save("train/key/misfiled.jpg", pictures.thing("pen", 20), quality=90)
        self.save("test/mug/leaked.jpg", pictures.thing("mug", 3), quality=85)
        self.save("mug.jpg", pictures.thing("mug", 30), quality=90)
        self.index("train", "test", "--label-from", "folder")
        self.stipple("train")
        self.sql("UPDATE files SET taken_at = '2024-05-01T12:00:00' WHERE path GLOB '*/key/*'")
        self.sql("UPDATE files SET latitude = 48.85, longitude = 2.35 WHERE path GLOB '*/pen/*'")

    def test_every_recipe_gives_what_it_promises(self):
        self.build_catalogue()
        recipes = read_recipes()

        def rows(title):
            return [list(row.values()) for row in self.json("sql", recipes.pop(title))]

        def folders(title):
            return [path.split("/")[-2] for path, _ in rows(title)]

        self.assertEqual(folders("Neighbours within a year"), ["key"] * 5)
        self.assertEqual(folders("Neighbours within a place"), ["pen"] * 5)
        self.assertEqual(rows("What is this?"), [["mug", "mug"]])
        self.assertEqual(rows("Suspect labels"), [[f"{self.folder}/train/key/misfiled.jpg", "key"]])
        closest = rows("Copies across train and test")[0]
        self.assertEqual(
            closest[:2], [f"{self.folder}/test/mug/leaked.jpg", f"{self.folder}/train/mug/3.jpg"]
        )
        rows("Label what looks like an example")
        liked = {name.split("/")[1] for name, label in self.labels() if label == "favourite mug"}
        self.assertEqual(liked, {"mug"})
        self.assertEqual([a != b for _, a, b in rows("Where two descriptors differ most")], [True] * 3)
        program = [sys.executable, "-c", recipes.pop("Rows into NumPy")]
        self.assertEqual(subprocess.check_output(program, cwd=self.folder), b"(26, 256)\n")
        self.assertEqual(recipes, {})

    def test_the_manual_lists_the_real_columns(self):
        self.photo("photos/a.jpg")
        self.index("photos")
        page = (harness.SOURCE / "docs/sql.md").read_text()
        listed = re.findall(r"^\| `(\w+)` \| [^|]+ \| `([\w, ]+)` \|$", page, re.MULTILINE)
        self.assertGreaterEqual(len(listed), 10)
        for name, columns in listed:
            actual = self.sql("SELECT name FROM pragma_table_info(?)", name)
            self.assertEqual([column for (column,) in actual], columns.split(", "))
