"""A search through HTTP beside the same search through the C API, and clients during an index."""

import concurrent.futures
import json
import subprocess
import urllib.error
import urllib.parse
import urllib.request

import harness
import numpy as np
import vectors

ROWS = 5000 if harness.OPTIONS.quick else 100_000
DB = harness.SCRATCH / "stipple.db"


def write_photos(name, seeds):
    (harness.SCRATCH / name).mkdir()
    for seed in seeds:
        harness.pictures.scene(seed, (320, 240)).save(harness.SCRATCH / name / f"{seed}.jpg", quality=85)
    return harness.SCRATCH / name


def post(url, body):
    try:
        with urllib.request.urlopen(url, body) as reply:
            return len(json.load(reply)["matches"]) == 10
    except (urllib.error.URLError, KeyError):
        return False


def ask_during_an_index(url, body, folder):
    def client(_):
        outcomes = []
        while indexer.poll() is None:
            outcomes.append(post(f"{url}api/similar", body))
        return outcomes

    command = [harness.PROGRAM, "--db", DB, "index", folder]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as indexer:
        with concurrent.futures.ThreadPoolExecutor(8) as clients:
            outcomes = sum(clients.map(client, range(8)), [])
    failures = outcomes.count(False) + (indexer.returncode != 0)
    harness.amount(
        f"errors in {len(outcomes):,} searches by 8 clients during an index", failures, "", at_most=0
    )


first, later = write_photos("first", range(500)), write_photos("later", range(500, 1500))
harness.run(
    harness.PROGRAM, "--db", DB, "index", harness.OPTIONS.data / "mixed" if harness.OPTIONS.data else first
)
described = harness.run("sqlite3", DB, "SELECT hex(vector) FROM photos").split()
parents = np.array([np.frombuffer(bytes.fromhex(text), "i1") for text in described])
vectors.add(DB, vectors.blend(parents, ROWS))
harness.run(harness.PROGRAM, "--db", DB, "index")

query = later / "500.jpg"
with subprocess.Popen(
    [harness.PROGRAM, "--db", DB, "serve", "--port", "0"], stdout=subprocess.PIPE, text=True
) as server:
    try:
        address = server.stdout.readline().strip()
        port = urllib.parse.urlsplit(address).port
        direct, served = map(float, harness.run(harness.helper("http_search"), DB, port, query).split())
        harness.overhead(
            f"search {ROWS:,} photos through HTTP", served / 1e6, "the C API", direct / 1e6, at_most=1.5
        )
        ask_during_an_index(address, query.read_bytes(), later)
    finally:
        server.terminate()
