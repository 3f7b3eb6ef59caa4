"""Opens each table, view and first row of an upgraded catalogue in Datasette, as docs/sql.md says to.

    open_in_datasette.py BUILD
"""

import asyncio
import html
import lzma
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from datasette import __version__
from datasette.app import Datasette

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(sys.argv[1]).resolve()


async def open_pages(catalogue, left_out, **options):
    """The status of each page."""
    datasette = Datasette([str(catalogue)], sqlite_extensions=[str(BUILD / "stipple_sqlite")], **options)
    await datasette.invoke_startup()
    database = datasette.get_database("stipple")
    statuses = {}

    async def get(path):
        reply = await datasette.client.get(path, follow_redirects=True)
        statuses[path] = reply.status_code
        return reply.text

    await get("/stipple")
    await get("/stipple?sql=SELECT * FROM stipple_nearest((SELECT vector FROM photos LIMIT 1), 3)")
    for name in sorted({*await database.table_names(), *await database.view_names()} - left_out):
        page = await get(f"/stipple/{name}")
        await get(f"/stipple/{name}.json")
        if row := re.search(rf'<td class="col-[^>]*>.*?href="(/stipple/{name}/[^"]+)"', page):
            await get(html.unescape(row[1]))
            await get(html.unescape(row[1]) + ".json")
    return statuses


with tempfile.TemporaryDirectory() as scratch:
    catalogue, plugins = Path(scratch, "stipple.db"), Path(scratch, "plugins")
    catalogue.write_bytes(lzma.decompress((SOURCE / "tests/formats/7.db.xz").read_bytes()))
    subprocess.run([BUILD / "stipple", "--db", catalogue, "status"], check=True, stdout=subprocess.DEVNULL)
    plugins.mkdir()
    manual = (SOURCE / "docs/sql.md").read_text()
    (plugins / "blobs.py").write_text(re.findall(r"```python\n(from datasette.*?)```", manual, re.DOTALL)[0])

    for left_out, options in ({"photos", "descriptors"}, {}), (set(), {"plugins_dir": str(plugins)}):
        statuses = asyncio.run(open_pages(catalogue, left_out, **options))
        if failed := {path: status for path, status in statuses.items() if status != 200}:
            sys.exit(f"Datasette {__version__}: {failed}")
        if "/stipple/files/1" not in statuses:
            sys.exit(f"Datasette {__version__}: no link to a row was found")
        print(f"Datasette {__version__}: {len(statuses)} pages open" + " with the plugin" * bool(options))
