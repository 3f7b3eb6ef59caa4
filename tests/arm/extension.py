"""The dynamic build's SQLite extension, in the board's own sqlite3 shell."""

import subprocess

from boards import DYNAMIC, on_the_pc
from harness import BUILD
from taught import Taught


class Extension(Taught):
    def test_it_answers_as_on_the_pc(self):
        with on_the_pc():
            self.teach()
        described = f"stipple_describe(readfile('{self.query('pen')}'))"
        statements = (
            f"SELECT stipple_classify({described})",
            f"SELECT image_id, distance FROM stipple_nearest({described}, 5)",
        )

        def ask(shell, build):
            command = [shell, self.db, f".load '{build}/stipple_sqlite'", *statements]
            return subprocess.check_output(command, text=True).splitlines()

        answers = ask(DYNAMIC / "emulated/sqlite3", DYNAMIC)
        self.assertEqual((answers[0], len(answers)), ("pen", 6))
        self.assertEqual(answers, ask("sqlite3", BUILD))
