"""The JSON API of `stipple serve`, and who may use it."""

import concurrent.futures
import contextlib
import ctypes
import errno
import http.client
import json
import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import time
import urllib.parse
from pathlib import Path

import covers
import pictures
from harness import ENVIRONMENT, PROGRAM, Case

GUEST, STRANGER, NOBODY = 4001, 4002, 65534


class Served(Case):
    def setUp(self):
        super().setUp()
        self.paths = self.things("things", ["cog", "medal"], 6)
        self.index("things", "--label-from", "folder")
        self.query = self.save("query.jpg", pictures.thing("cog", 50))

    def serve(self, *words, **options):
        return self.attend(self.start("serve", "--json", "--port", 0, *words, **options))

    def attend(self, server):
        line = server.stdout.readline()
        if not line and b"without libmicrohttpd" in server.communicate()[1]:
            self.skipTest("this build has no server")
        self.addCleanup(self.stop, server)
        self.port = urllib.parse.urlsplit(json.loads(line)["url"]).port
        self.token = json.loads(line).get("token")
        return server

    def stop(self, server):
        server.terminate()
        messages = [line for line in server.communicate()[1].splitlines() if b"waiting" not in line]
        self.assertEqual((messages, server.returncode), ([], 0))

    def connect(self, account=None, address="127.0.0.1"):
        """A socket belongs to the account that made it."""
        own = os.geteuid()
        try:
            os.seteuid(own if account is None else account)
        except OSError:
            self.skipTest("only root can act as a second account")
        try:
            client = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET)
        finally:
            os.seteuid(own)
        self.addCleanup(client.close)
        client.settimeout(60)
        client.connect((address, self.port))
        return client

    def send(self, path, body=None, client=None, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        connection.sock = client or self.connect()
        payload = json.dumps(body) if isinstance(body, dict) else body
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request("GET" if body is None else "POST", path, payload, headers)
        return connection

    def request(self, path, body=None, status=200, **options):
        return self.receive(self.send(path, body, **options), status)

    def receive(self, connection, status=200):
        """The reply's body, decoded if it is JSON."""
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

    def test_find_takes_a_crop_and_refuses_a_picture_without_detail(self):
        self.index(self.save("room.jpg", covers.room(1)))
        query = self.save("part.png", covers.room(1).crop((100, 0, 500, 300)))
        self.serve()
        for parameters, words in (("", []), ("&crop=0,0,0.8,0.6&k=2", ["--crop", "0,0,0.8,0.6", "-k", 2])):
            answer = self.request(f"/api/find?name=part.png{parameters}", query.read_bytes())
            self.assertEqual(answer, self.json("find", "part.png", *words)[0])
            self.assertTrue(answer["matches"][0]["corners"])
        self.request("/api/find?crop=left", query.read_bytes(), 400)
        self.assertIn(
            "too little detail", self.request("/api/find?crop=0,0,2,2", query.read_bytes(), 400)["error"]
        )

    def test_objects_are_found_in_a_posted_image_and_in_a_catalogued_one(self):
        self.serve()
        self.stipple("learn", "tea", self.save("tea.png", covers.cover("tea")))
        scene = self.save(
            "new/scene.jpg", covers.arrange(covers.room(1), [("tea", covers.pose(300, 240, 0.9, 30))])
        )
        self.index("new")
        posted = self.request("/api/classify?name=new/scene.jpg", scene.read_bytes())
        self.assertEqual(posted, self.json("classify", "new/scene.jpg")[0])
        ((image,),) = self.sql("SELECT image_id FROM photos WHERE path = ?", str(scene))
        for answer in (posted, self.request(f"/api/classify?image={image}")):
            self.assertEqual([found["label"] for found in answer["objects"]], ["tea"])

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

    def test_a_chosen_token_is_asked_of_the_owner_too(self):
        self.serve(env=ENVIRONMENT | {"STIPPLE_TOKEN": "open-sesame"})
        for path in ("/", "/api/status", "/api/thumbnail?image=1", "/?token=open-sesam3"):
            self.request(path, status=401, Authorization="Bearer open")
        self.request("/api/status", Authorization="Bearer open-sesame")
        self.request("/?token=open-sesame", status=303)
        self.request("/api/status", Cookie=self.headers["Set-Cookie"].split(";")[0])
        self.assertIn("token", self.fails("serve", "--token", "", status=2))

    def test_other_programs_cookies_do_no_harm(self):
        self.serve("--token", "open-sesame")
        self.request("/?token=open-sesame", status=303)
        own = self.headers["Set-Cookie"].split(";")[0]
        for other in (
            'a={"b": [1, 2]}',
            "a=b c",
            'a="b',
            "a",
            "=",
            "a=b,c\\",
            "a=\xe9",
            f"stipple-{self.port}=x",
        ):
            for cookies in (f"{other}; {own}", f"{own}; {other}", f"{other};{own};{other}"):
                self.request("/api/status", Cookie=cookies)
            self.request("/api/status", status=401, Cookie=other)
        for wrong in (f"x{own}", f"{own}x", own[:-1], f"stipple-{self.port}="):
            self.request("/api/status", status=401, Cookie=wrong)

    def test_the_token_stays_out_of_the_process_list_and_of_public_logs(self):
        server = self.serve("--token", "open-sesame")
        self.assertNotIn(b"sesame", Path(f"/proc/{server.pid}/cmdline").read_bytes())
        self.assertIsNone(self.token)
        log = self.folder / "log"
        for folder_mode, log_mode, is_shown in (
            (0o755, 0o644, False),
            (0o755, 0o600, True),
            (0o700, 0o644, True),
        ):
            self.folder.chmod(folder_mode)
            if not is_shown and not all(above.stat().st_mode & 0o011 for above in self.folder.parents):
                continue
            with log.open("wb") as output:
                log.chmod(log_mode)
                with self.start("serve", "--port", 0, stdout=output) as server:
                    while not log.stat().st_size and server.poll() is None:
                        time.sleep(0.01)
                    server.terminate()
                    self.assertEqual(b"STIPPLE_TOKEN" in server.communicate()[1], not is_shown)
            self.assertRegex(log.read_text(), r"\Ahttp://127.0.0.1:\d+/\n")
            self.assertEqual("token=" in log.read_text(), is_shown)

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


class Accounts(Served):
    def test_another_account_needs_the_token(self):
        self.serve()
        for path in ("/", "/api/status", "/api/thumbnail?image=1", "/?token=0"):
            self.request(path)
            self.assertIsNone(self.headers["Set-Cookie"])
            self.assertIn("token", self.request(path, status=401, client=self.connect(GUEST))["error"])
        self.assertIn(
            b"<form>", self.request("/", status=401, client=self.connect(GUEST), Accept="text/html")
        )
        self.edit("add", "x", [1], status=401, client=self.connect(GUEST))
        self.assertEqual(self.sql("SELECT * FROM image_labels"), [])
        self.edit("add", "x", [1], client=self.connect(GUEST), Authorization=f"Bearer {self.token}")

        earlier = self.token
        self.serve()
        self.request("/", status=401, client=self.connect(GUEST), Authorization=f"Bearer {earlier}")

    def test_every_kind_of_loopback_address(self):
        try:
            socket.create_server(("::1", 0), family=socket.AF_INET6).close()
        except OSError:
            self.skipTest("there is no IPv6")
        for host, address in ("127.0.0.1", "::ffff:127.0.0.1"), ("127.0.0.2", "127.0.0.2"), ("::1", "::1"):
            self.serve("--host", host)
            self.request("/api/status", client=self.connect(address=address))
            self.request("/api/status", status=401, client=self.connect(GUEST, address))

    def test_a_cookie_is_of_no_use_to_another_account(self):
        self.serve()
        self.request(f"/?token={self.token}", status=303, client=self.connect(GUEST))
        cookie = self.headers["Set-Cookie"].split(";")[0]
        self.assertNotIn(self.token, cookie)
        self.request(f"/?token={self.token}", status=303, client=self.connect(NOBODY))
        self.request("/api/status", client=self.connect(GUEST), Cookie=cookie)
        for account in STRANGER, NOBODY:
            self.request("/api/status", status=401, client=self.connect(account), Cookie=cookie)

    def test_a_closed_socket_is_not_taken_for_roots(self):
        server = self.serve()
        clients = [self.connect(GUEST) for _ in range(20)]
        server.send_signal(signal.SIGSTOP)
        for client in clients:
            self.send("/api/labels", {"action": "add", "label": "x", "images": [1]}, client).close()
        time.sleep(0.3)  # for the kernel to acknowledge each close
        server.send_signal(signal.SIGCONT)
        self.edit("add", "y", [1])
        time.sleep(0.3)
        self.assertEqual(self.sql("SELECT label FROM image_labels"), [("y",)])

    def test_the_owner_may_shut_its_side_once_it_has_asked(self):
        server = self.serve()
        server.send_signal(signal.SIGSTOP)
        connection = self.send("/api/status")
        connection.sock.shutdown(socket.SHUT_WR)
        server.send_signal(signal.SIGCONT)
        self.receive(connection)

    def test_accounts_that_a_user_namespace_shows_as_one(self):
        unshare = ["unshare", f"--map-user={NOBODY}", f"--map-group={NOBODY}"]
        if subprocess.run([*unshare, "true"], capture_output=True).returncode:
            self.skipTest("there are no user namespaces")
        command = [*unshare, PROGRAM, "--db", self.db, "serve", "--json", "--port", "0"]
        self.attend(
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=ENVIRONMENT)
        )
        self.request("/api/status", status=401, client=self.connect(GUEST))
        self.request("/api/status", Authorization=f"Bearer {self.token}")


class AccountsWithoutNetlink(Accounts):
    """As under systemd's RestrictAddressFamilies."""

    def start(self, *words, **options):
        try:
            seccomp = ctypes.CDLL("libseccomp.so.2")
        except OSError:
            self.skipTest("there is no libseccomp")
        allow, refuse, equals = 0x7FFF0000, 0x50000 | errno.EAFNOSUPPORT, 4

        def forbid_netlink():
            seccomp.seccomp_init.restype = ctypes.c_void_p
            rules = ctypes.c_void_p(seccomp.seccomp_init(allow))
            first_argument = (ctypes.c_uint32 * 6)(0, equals, socket.AF_NETLINK)
            call = seccomp.seccomp_syscall_resolve_name(b"socket")
            assert seccomp.seccomp_rule_add_array(rules, refuse, call, 1, first_argument) == 0
            assert seccomp.seccomp_load(rules) == 0

        return super().start(*words, preexec_fn=forbid_netlink, **options)


class Sharing(Served):
    def test_writers_that_wait_stop_no_reader(self):
        self.serve()
        edit = self.edit("add", "early", [1])["edit"]
        with contextlib.closing(sqlite3.connect(self.db)) as other:
            cursor = other.execute("SELECT * FROM files")
            writers = [self.send("/api/undo", {"edit": edit}), self.send("/api/train", b"")]
            for image in range(1, 7):
                writers.append(self.send("/api/labels", {"action": "add", "label": "x", "images": [image]}))
            time.sleep(0.5)  # for them to start waiting
            for path in (
                "progress",
                "status",
                "images",
                "thumbnail?image=1",
                "similar?image=1",
                "classify?image=1",
            ):
                self.request(f"/api/{path}")
            cursor.close()
        # Had a reader been held up, the writers would have run out of time first.
        for writer in writers:
            self.receive(writer)
        self.assertEqual(self.sql("SELECT label FROM image_labels"), [("x",)] * 6)

    def test_it_stops_without_waiting_for_a_writer(self):
        server = self.serve()
        with contextlib.closing(sqlite3.connect(self.db)) as other:
            cursor = other.execute("SELECT * FROM files")
            self.send("/api/labels", {"action": "add", "label": "x", "images": [1]})
            self.assertIn(b"waiting", server.stderr.readline())
            server.terminate()
            server.wait(20)  # the writer would wait for 30
            cursor.close()

    def test_stalled_clients_hold_no_lock(self):
        self.sql("UPDATE thumbnails SET jpeg = CAST(jpeg || zeroblob(12000000) AS BLOB) WHERE image_id = 1")
        self.serve()
        for _ in range(5):
            self.send("/api/labels", b"{", Content_Length="100")
            self.assertIn(b" 200 ", self.send("/api/thumbnail?image=1").sock.recv(100))
        with contextlib.closing(sqlite3.connect(self.db, timeout=0)) as other:
            other.execute("BEGIN EXCLUSIVE")
        self.request("/api/status")
        self.edit("add", "x", [1])

    def test_a_replaced_catalogue_is_noticed(self):
        def copy_into(source):
            with contextlib.closing(sqlite3.connect(source)) as backup:
                with contextlib.closing(sqlite3.connect(self.db)) as catalogue:
                    backup.backup(catalogue)

        self.stipple("train")
        self.serve()
        for name, replace in ("wheel", copy_into), ("gear", lambda source: source.rename(self.db)):
            edit = self.edit("add", "x", [1])["edit"]
            self.request("/api/classify", self.query.read_bytes())
            run = self.request("/api/status")["run"]
            # Its ids and counters are the same, and mean other things.
            other = Path(shutil.copy(self.db, self.folder / "other.db"))
            for table in "file_labels", "model_labels":
                self.sql(f"UPDATE {table} SET label = ? WHERE label IN ('cog', 'wheel')", name, db=other)
            self.sql("UPDATE label_clock SET ticks = ?", *self.sql("SELECT * FROM label_clock")[0], db=other)
            replace(other)

            self.assertEqual(self.request("/api/classify", self.query.read_bytes())["label"], name)
            self.request(f"/api/thumbnail?image=1&run={run}")
            self.assertEqual(self.headers["Cache-Control"], "no-store")
            self.request(f"/api/thumbnail?image=1&run={self.request('/api/status')['run']}")
            self.assertIn("immutable", self.headers["Cache-Control"])
            self.assertIn("restored", self.request("/api/undo", {"edit": edit}, status=400)["error"])
            self.request("/api/undo", {"edit": self.edit("add", "y", [2])["edit"]})
            self.edit("remove", "x", [1])
