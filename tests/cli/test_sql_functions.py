"""The SQL functions and tables that stipple adds."""

import harness
from sql_functions import BLOB, PACKED, Functions


class ThroughTheProgram(Functions, harness.Case):
    def rows(self, *statements):
        return [tuple(row.values()) for row in self.json("sql", ";".join(statements))]

    def error(self, *statements):
        return self.fails("sql", ";".join(statements))

    def test_check_finds_a_packed_copy_that_lies_and_names_the_remedy(self):
        self.fill(PACKED)
        self.stipple("check")
        self.sql("UPDATE packed_slices SET slice = zeroblob(length(slice)) WHERE id % 64 = 3")
        self.assertIn("stipple sql 'DELETE FROM packed_chunks'", self.fails("check"))
        self.stipple("sql", "DELETE FROM packed_chunks")
        self.stipple("check")
        self.assertGreater(self.sql("SELECT count(*) FROM packed_chunks")[0][0], 15)

    def test_a_condition_can_use_the_functions(self):
        self.fill(50)
        near = self.ranking()[:3]
        where = f"stipple_distance(vector, {BLOB}) < {near[-1][1] + 1e-9}"
        (answer,) = self.json("similar", self.photo("query.jpg"), "--where", where)
        self.assertCountEqual([match["image_id"] for match in answer["matches"]], [i for i, _ in near])
