"""A catalogue of made-up objects, for the tests of recognition."""

import pictures
from harness import Case

KINDS = ["cup", "key", "pen", "toy"]


class Taught(Case):
    def teach(self, *options, kinds=KINDS, views=8):
        self.things("photos", kinds, views)
        self.index("photos", "--label-from", "folder")
        return self.json("train", *options)[0]

    def query(self, kind, view=100):
        return self.save(f"queries/{kind}-{view}.png", pictures.thing(kind, view))

    def answer(self, kind, *options, view=100):
        return self.json("classify", self.query(kind, view), *options)[0]

    def candidates(self, kind, *options):
        return [candidate["label"] for candidate in self.answer(kind, *options)["candidates"]]
