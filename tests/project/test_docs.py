"""The manual agrees with the product."""

import re
import subprocess
import unittest

import pictures
from harness import BUILD, EMULATED, ENVIRONMENT, SOURCE, Case

PAGES = [SOURCE / "README.md", *SOURCE.glob("docs/*.md")]
HEADERS = SOURCE / "engine/include/stipple"


class Manual(Case):
    @unittest.skipIf(EMULATED, "the PC's shell cannot run ARM code")
    def test_the_readmes_commands_run(self):
        pictures.write_demo(self.folder)
        commands = re.search(r"```sh\n(.*?)```", PAGES[0].read_text(), re.DOTALL)[1]
        environment = ENVIRONMENT | {"PATH": f"{BUILD}:{ENVIRONMENT['PATH']}"}
        output = subprocess.check_output(["sh", "-ec", commands], cwd=self.folder, env=environment, text=True)
        for expected in ("72 added", "new-view.jpg: cog", "cog|12"):
            self.assertIn(expected, output)

    def test_links_lead_somewhere_and_the_readme_reaches_every_page(self):
        for page in PAGES:
            for target in re.findall(r"\]\(([^):#]+)[)#]", page.read_text()):
                self.assertTrue((page.parent / target).exists(), f"{page.name}: {target}")
        for page in PAGES[1:]:
            self.assertIn(f"(docs/{page.name})", PAGES[0].read_text())

    def test_the_limits_are_those_of_the_header(self):
        defined = re.findall(r"#define STIPPLE_MAX_(\w+) (\d+)", (HEADERS / "limits.h").read_text())
        rows = re.findall(r"\| ([\d,]+)( MiB)?[ a-z]* \| `(\w+)`", (SOURCE / "docs/limits.md").read_text())
        stated = {name: int(number.replace(",", "")) << (20 if unit else 0) for number, unit, name in rows}
        self.assertEqual(stated, {name: int(number) for name, number in defined})

    def test_every_header_is_in_the_guide_and_the_umbrella(self):
        names = {header.name for header in HEADERS.iterdir()} - {"stipple.h"}
        self.assertEqual(set(re.findall(r"`(\w+\.h)`", (SOURCE / "docs/c-api.md").read_text())), names)
        self.assertEqual(set(re.findall(r"<stipple/(.*)>", (HEADERS / "stipple.h").read_text())), names)
