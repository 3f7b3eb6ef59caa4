"""The JSON API of `stipple serve`, and who may use it."""

import concurrent.futures
import http.client
import json
import socket
import urllib.parse

import pictures
from harness import ENVIRONMENT, Case


class Served(Case):
    def setUp(self):
        super().setUp()
        self.paths = self.things("things", ["cog", "medal"], 6)
        self.index("things", "--label-from", "folder")
        self.query = self.save("query.jpg", pictures.thing("cog", 50))

    def serve(self, *words, **options):
        server = self.start("serve", "--json", "--port", 0, *words, **options)
        line = server.stdout.readline()
        if not line and b"without libmicrohttpd" in server.communicate()[1]:
            self.skipTest("this build has no server")
        self.addCleanup(self.stop, server)
        self.port = urllib.parse.urlsplit(json.loads(line)["url"]).port

    def stop(self, server):
        server.terminate()
        self.assertEqual((server.communicate()[1], server.returncode), (b"", 0))

    def request(self, path, body=None, status=200, **headers):
        """The reply's body, decoded if it is JSON."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        payload = json.dumps(body) if isinstance(body, dict) else body
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request("GET" if body is None else "POST", path, payload, headers)
        reply = connection.getresponse()
        content = reply.read()
        connection.close()
        self.assertEqual(reply.status, status, content[:200])
        self.headers = reply.headers
        return json.loads(content) if reply.headers["Content-Type"] == "application/json" else content

    def edit(self, action, label, images, **options):
        return self.request("/api/labels", {"action": action, "label": label, "images": images}, **options)


class Api(Served):
    def test_a_posted_image_gets_what_the_commands_print(self):
        self.stipple("train")
        self.serve()
        for command in ("classify", "similar"):
            answer = self.request(f"/api/{command}?name=query.jpg", self.query.read_bytes())
            self.assertEqual(answer, self.json(command, "query.jpg")[0])

    def test_filters(self):
        self.sql("UPDATE files SET taken_at = '2024-07-0' || id || 'T12:00:00' WHERE id < 5")
        self.serve()
        self.edit("remove", "medal", [12])
        for query, images in (
            ("label=cog", [1, 2, 3, 4, 5, 6]),
            (f"folder={self.folder}/things/medal&unlabelled=1", [12]),
            ("from=2024-07-02&to=2024-07-03", [2, 3]),
            ("to=2024&label=medal", []),
        ):
            self.assertEqual(self.request(f"/api/images?{query}")["images"], images)

    def test_undo_puts_back_sources_and_removals(self):
        self.serve()
        self.edit("remove", "cog", [2])
        state = ["SELECT * FROM photo_labels ORDER BY 1, 3, 4", "SELECT * FROM removed_labels"]
        before = [self.sql(query) for query in state]
        for action in ("add", "remove", "reject"):
            edit = self.edit(action, "cog", [1, 2, 7])["edit"]
            self.assertNotEqual([self.sql(query) for query in state], before)
            self.request("/api/undo", {"edit": edit})
            self.assertEqual([self.sql(query) for query in state], before)
        self.request("/api/undo", {"edit": edit}, status=400)

    def test_suggestions_come_least_certain_first_and_can_be_rejected(self):
        for view in range(20, 24):
            self.save(f"new/{view}.jpg", pictures.thing("medal", view))
        self.index("new")
        self.serve()
        self.assertEqual(self.request("/api/train", b"")["named"], 4)
        found = self.request("/api/suggestions")["suggestions"]
        self.assertEqual([row["label"] for row in found], ["medal"] * 4)
        self.assertEqual(found, sorted(found, key=lambda row: row["confidence"]))
        self.edit("reject", "medal", [found[0]["image_id"]])
        self.edit("add", "cog", [found[1]["image_id"]])
        self.assertEqual(self.request("/api/suggestions")["suggestions"], found[2:])

    def test_bad_requests_name_their_cause(self):
        self.serve()
        for path, body, status, words in (
            ("/api/classify", b"not a picture", 415, "image"),
            ("/api/classify", self.query.read_bytes()[:900], 422, "truncated"),
            ("/api/classify", b"", 400, "body"),
            ("/api/classify?model=typo", b"x", 404, "typo"),
            ("/api/similar?image=1&k=0", None, 400, "'k'"),
            ("/api/thumbnail?image=999", None, 404, "999"),
            ("/api/photos?images=1,x", None, 400, "ids"),
            ("/api/labels", b"{", 400, "JSON"),
            ("/api/labels", {"action": "add", "label": "", "images": [1]}, 400, "blank"),
            ("/api/labels", None, 405, "method"),
            ("/../stipple.db", None, 404, "no such"),
        ):
            self.assertIn(words, self.request(path, body, status)["error"])
        self.assertEqual(self.edit("add", "x", [])["changed"], 0)

    def test_eight_clients_during_an_index(self):
        for number in range(120):
            self.photo(f"more/{number}.jpg", size=(64, 48))
        self.serve()
        picture = self.query.read_bytes()
        with self.start("index", "more") as indexer, concurrent.futures.ThreadPoolExecutor(8) as clients:
            routes = ["/api/similar", "/api/classify"] * 40
            answers = list(clients.map(lambda route: self.request(route, picture), routes))
            self.assertEqual(indexer.wait(), 0)
        self.assertEqual({answer["label"] for answer in answers[1::2]}, {"cog"})


class Safety(Served):
    def test_it_listens_on_loopback_alone(self):
        self.serve()
        with open("/proc/net/tcp") as table:
            addresses = [row.split()[1] for row in table if row.split()[1].endswith(f":{self.port:04X}")]
        self.assertEqual(addresses, [f"0100007F:{self.port:04X}"])
        self.assertIn("--port", self.fails("serve", "--port", self.port))
        self.assertIn("STIPPLE_TOKEN", self.fails("serve", "--host", "0.0.0.0", status=2))

    def test_other_sites_are_refused(self):
        self.serve()
        self.request("/api/status", Host=f"localhost:{self.port}", Origin=f"http://localhost:{self.port}")
        for host in ("site.example", "localhost.site.example", "127.0.0.1:80@site.example"):
            self.request("/api/status", status=403, Host=host)
        for origin in ("http://site.example", "null", "http://127.0.0.1:1"):
            self.edit("add", "x", [1], status=403, Origin=origin)
        self.request("/api/thumbnail?image=1", status=403, Sec_Fetch_Site="same-site")
        self.assertEqual(self.sql("SELECT * FROM image_labels"), [])

    def test_a_token_guards_everything(self):
        self.serve(env=ENVIRONMENT | {"STIPPLE_TOKEN": "open-sesame"})
        for path in ("/", "/api/status", "/api/thumbnail?image=1", "/?token=open-sesam3"):
            self.request(path, status=401, Authorization="Bearer open")
        self.request("/api/status", Authorization="Bearer open-sesame")
        self.request("/?token=open-sesame", status=303)
        self.request("/api/status", Cookie=self.headers["Set-Cookie"].split(";")[0])
        self.assertIn("token", self.fails("serve", "--token", "", status=2))

    def test_an_upload_past_the_limit_is_refused_before_it_is_sent(self):
        self.serve()
        with socket.create_connection(("127.0.0.1", self.port)) as client:
            client.sendall(
                b"POST /api/similar HTTP/1.1\r\nHost: localhost\r\nContent-Length: 200000000\r\n\r\n"
            )
            self.assertIn(b" 413 ", client.recv(100))

    def test_read_only_changes_nothing(self):
        before = self.db.read_bytes()
        self.serve("--read-only")
        for path in ("labels", "undo", "train", "not-copies"):
            self.request(f"/api/{path}", {"action": "add", "label": "x", "images": [1, 2]}, status=403)
        for path in ("status", "images", "dupes", "suggestions", "similar?image=1", "classify?image=1"):
            self.request(f"/api/{path}")
        self.assertEqual(self.db.read_bytes(), before)
