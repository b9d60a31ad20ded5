"""The Hub's routes for uploads and downloads, on the loopback interface."""

import base64
import hashlib
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

TOKEN = "hf_dummy_token_for_the_stand_in"
_LARGE = (".parquet", ".safetensors")
_ID = r"(?P<name>[\w.-]+/[\w.-]+?)"
_AT = r"(?P<revision>\w+)"
_API = rf"/api/(?P<kind>model|dataset|space)s/{_ID}"
_WEB = rf"(?:/(?P<kind>dataset|space)s)?/{_ID}"


@dataclass
class Repository:
    private: bool
    files: dict = field(default_factory=dict)
    sdk: str | None = None
    pull_requests: list = field(default_factory=list)
    earlier: list = field(default_factory=list)
    """A `Repository` for each state before the present one."""

    @property
    def commit(self):
        return hashlib.sha1(repr(sorted(self.files.items())).encode()).hexdigest()

    def at(self, revision):
        if revision in (None, "main"):
            return self
        return next((state for state in (self, *self.earlier) if state.commit == revision), None)


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.reset()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def reset(self):
        self.repos, self.blobs, self.requests = {}, {}, []
        self.refused = None
        """The name of a route that answers 403."""

    def count(self, route):
        return self.requests.count(route)


class _Handler(BaseHTTPRequestHandler):
    ROUTES = (
        ("POST", "/api/repos/create", "create"),
        ("POST", "/api/validate-yaml", "validate"),
        ("POST", f"{_API}/preupload/main", "preupload"),
        ("POST", f"{_API}/commit/main", "commit"),
        ("POST", rf"{_API}/paths-info/{_AT}", "paths"),
        ("POST", rf"{_WEB}\.git/info/lfs/objects/batch", "batch"),
        ("PUT", r"/blob/(?P<path>\w+)", "blob"),
        ("GET", rf"{_API}(?:/revision/{_AT})?", "info"),
        ("GET", rf"{_API}/tree/{_AT}(?:/(?P<path>.*))?", "tree"),
        ("GET|HEAD", rf"{_WEB}/resolve/{_AT}/(?P<path>.+)", "download"),
    )

    def route(self):
        url, hub = urlsplit(self.path), self.server
        self.query = parse_qs(url.query)
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        for methods, pattern, name in self.ROUTES:
            if self.command in methods and (found := re.fullmatch(pattern, unquote(url.path))):
                hub.requests.append(name)
                named = found.groupdict()
                self.id, self.file = named.get("name"), named.get("path") or ""
                self.kind = named.get("kind") or "model"
                self.repo = hub.repos.get((self.kind, self.id))
                signed_in = self.headers.get("Authorization") == f"Bearer {TOKEN}"
                if name == hub.refused or not (signed_in or name == "blob"):
                    return self.send({"error": "Forbidden"}, 403)
                if self.id and not self.repo:
                    return self.missing("RepoNotFound")
                if self.id:
                    self.repo = self.repo.at(named.get("revision"))
                    if not self.repo:
                        return self.missing("RevisionNotFound")
                return getattr(self, name)()
        return self.missing("NoSuchRoute")

    do_GET = do_HEAD = do_POST = do_PUT = route

    def create(self):
        asked = json.loads(self.body)
        name, kind = f"{asked['organization']}/{asked['name']}", asked.get("type", "model")
        if (kind, name) in self.server.repos:
            return self.send({"error": "It exists"}, 409)
        private = asked.get("private") or asked.get("visibility") == "private"
        self.server.repos[kind, name] = Repository(private, sdk=asked.get("sdk"))
        return self.send({"url": self.page(kind, name)})

    def validate(self):
        self.send({"errors": [], "warnings": []})

    def preupload(self):
        files = [
            {
                "path": file["path"],
                "uploadMode": "lfs" if file["path"].endswith(_LARGE) else "regular",
                "shouldIgnore": False,
            }
            for file in json.loads(self.body)["files"]
        ]
        self.send({"files": files})

    def batch(self):
        objects = json.loads(self.body)["objects"]
        for entry in objects:
            if entry["oid"] not in self.server.blobs:
                entry["actions"] = {"upload": {"href": f"{self.server.url}/blob/{entry['oid']}"}}
        self.send({"objects": objects})

    def blob(self):
        self.server.blobs[hashlib.sha256(self.body).hexdigest()] = self.body
        self.send({})

    def commit(self):
        files = dict(self.repo.files)
        for line in map(json.loads, self.body.splitlines()):
            kind, value = line["key"], line["value"]
            if kind == "file":
                files[value["path"]] = base64.b64decode(value["content"])
            elif kind == "lfsFile":
                files[value["path"]] = self.server.blobs[value["oid"]]
            elif kind == "deletedFile":
                del files[value["path"]]
        page, proposed = self.page(self.kind, self.id), "create_pr" in self.query
        if proposed:
            self.repo.pull_requests.append(files)
        else:
            self.repo.files = files
        self.send(
            {
                "commitUrl": f"{page}/commit/{self.repo.commit}",
                "commitOid": self.repo.commit,
                "pullRequestUrl": f"{page}/discussions/1" if proposed else None,
            }
        )

    def info(self):
        siblings = [{"rfilename": name} for name in self.repo.files]
        state = {"sha": self.repo.commit, "private": self.repo.private, "siblings": siblings}
        self.send({"id": self.id, **state})

    def entries(self):
        folders = {name.rpartition("/")[0] for name in self.repo.files} - {""}
        yield from ({"type": "directory", "path": name, "oid": "0"} for name in folders)
        for name, data in self.repo.files.items():
            oid = hashlib.sha1(data).hexdigest()
            yield {"type": "file", "path": name, "size": len(data), "oid": oid}

    def tree(self):
        deep = self.query.get("recursive", [""])[0].lower() == "true"
        prefix = self.file and f"{self.file}/"
        inside = [entry for entry in self.entries() if entry["path"].startswith(prefix)]
        if prefix and not inside:
            return self.missing("EntryNotFound")
        return self.send([e for e in inside if deep or "/" not in e["path"][len(prefix) :]])

    def paths(self):
        wanted = parse_qs(self.body.decode())["paths"]
        self.send([entry for entry in self.entries() if entry["path"] in wanted])

    def download(self):
        if (data := self.repo.files.get(self.file)) is None:
            return self.missing("EntryNotFound")
        headers = {"ETag": hashlib.sha1(data).hexdigest(), "X-Repo-Commit": self.repo.commit}
        return self.send(data, headers=headers)

    def page(self, kind, name):
        return f"{self.server.url}/{'' if kind == 'model' else f'{kind}s/'}{name}"

    def missing(self, code):
        self.send({"error": code}, 404, {"X-Error-Code": code})

    def send(self, body, status=200, headers=None):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    def log_message(self, *_):
        pass
