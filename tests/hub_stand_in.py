"""Just enough of the Hugging Face Hub, on loopback, for its real client to push and download."""

import base64
import hashlib
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

TOKEN = "hf_standInTokenThatOpensNothing"
OWNER = "owner"
_REPO = r"(?P<repo>[^/]+/[^/]+)"
_API = rf"/api/(?P<kind>model|dataset|space)s/{_REPO}"
_WEB = rf"/(?:(?P<kind>dataset|space)s/)?{_REPO}"


@dataclass
class Repo:
    private: bool = False
    sdk: str | None = None
    files: dict[str, bytes] = field(default_factory=dict)
    commits: list[str] = field(default_factory=list)  # their messages
    hardware: str | None = None

    @property
    def sha(self):
        return _sha(repr((self.commits, self.files)).encode())


@dataclass
class Fault:
    """The answer to the next `times` requests whose path holds `where`. Status 0 hangs up."""

    where: str
    status: int
    times: int = 1000
    headers: dict[str, str] = field(default_factory=dict)
    page: bytes | None = None


def _sha(content):
    return hashlib.sha1(content).hexdigest()


class StandIn(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repos = {}  # by kind and name
        self.large_files = {}  # by SHA-256
        self.collections = {}  # by slug, each with its repositories' kinds and names
        self.requests = []
        self.fault = None
        self.role = "write"
        self.paid_hardware = set()  # what this account's plan does not cover

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def answer(self, content, status=200, **headers):
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def route(self):
        hub, path = self.server, unquote(urlsplit(self.path).path)
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        hub.requests.append(f"{self.command} {path}")
        sent = self.headers.get("Authorization")
        if (fault := hub.fault) and fault.times and fault.where in path:
            fault.times -= 1
            # A careless server quotes the request, token and all.
            content = fault.page or {"error": f"Trouble with {sent}"}
            return fault.status and self.answer(content, fault.status, **fault.headers)
        if self.command == "PUT":
            hub.large_files[hashlib.sha256(self.body).hexdigest()] = self.body
            return self.answer({})
        known = sent == f"Bearer {TOKEN}"
        if not known and (sent or path.endswith(("whoami-v2", "create")) or "/commit/" in path):
            return self.answer({"error": "Invalid credentials"}, 401)
        if path == "/api/whoami-v2":
            return self.answer({"name": OWNER, "auth": {"accessToken": {"role": hub.role}}})
        if path == "/api/validate-yaml":
            return self.answer({})
        if path == "/api/repos/create":
            return self.create(json.loads(self.body))
        if path.startswith("/api/collections"):
            return self.collection(path.removeprefix("/api/collections").strip("/"))
        for pattern, serve in [
            (rf"{_API}(/revision/.+)?", self.info),
            (rf"{_API}/tree/[^/]+/?(?P<name>.*)", self.tree),
            (rf"{_API}/preupload/main", self.preupload),
            (rf"{_API}/hardware", self.set_hardware),
            (rf"{_API}/commit/main", self.commit),
            (rf"{_WEB}\.git/info/lfs/objects/batch", self.batch),
            (rf"{_WEB}/resolve/[^/]+/(?P<name>.+)", self.download),
        ]:
            if match := re.fullmatch(pattern, path):
                self.kind, self.id = match["kind"] or "model", match["repo"]
                repo = hub.repos.get((self.kind, self.id))
                if repo is None or (repo.private and not known):
                    return self.answer({}, 404 if known else 401, X_Error_Code="RepoNotFound")
                return serve(repo, match.groupdict().get("name"))
        return self.answer({"error": "The stand-in has no such route"}, 404)

    do_GET = do_HEAD = do_POST = do_PUT = route

    def address(self):
        return f"{self.server.url}/{f'{self.kind}s/' * (self.kind != 'model')}{self.id}"

    def create(self, request):
        self.kind = request.get("type", "model")
        self.id = f"{request['organization']}/{request['name']}"
        if (self.kind, self.id) in self.server.repos:
            return self.answer({"url": self.address()}, 409)
        private, hardware = request.get("visibility") == "private", request.get("hardware")
        if self.kind == "space" and (hardware or "cpu-basic") in self.server.paid_hardware:
            return self.answer({"error": "Payment required"}, 402)
        self.server.repos[self.kind, self.id] = Repo(private, request.get("sdk"), hardware=hardware)
        return self.answer({"url": self.address()})

    def collection(self, path):
        request, collections = json.loads(self.body or "{}"), self.server.collections
        slug = path.removesuffix("/items") or f"{request['namespace']}/{request['title']}-1a2b"
        if not path and slug in collections:
            return self.answer({"slug": slug}, 409)
        items = collections.setdefault(slug, [])
        if item := request.get("item"):
            if (item["type"], item["id"]) not in self.server.repos:
                return self.answer({"error": "No such repository"}, 404)
            items.append((item["type"], item["id"]))
        listed = [{"_id": id, "id": id, "type": kind, "position": 0} for kind, id in items]
        about = dict.fromkeys(("title", "owner", "position", "private", "theme", "upvotes"))
        return self.answer(
            about | {"slug": slug, "items": listed, "lastUpdated": "2026-01-01T00:00:00.000Z"}
        )

    def set_hardware(self, repo, _):
        repo.hardware = json.loads(self.body)["flavor"]
        self.answer({"stage": "BUILDING", "hardware": {"requested": repo.hardware}})

    def info(self, repo, _):
        siblings = [{"rfilename": name} for name in repo.files]
        self.answer({"id": self.id, "sha": repo.sha, "private": repo.private, "siblings": siblings})

    def tree(self, repo, folder):
        prefix, deep = f"{folder}/".lstrip("/"), "recursive=true" in self.path.lower()
        entries = {}
        for name, content in repo.files.items():
            if name.startswith(prefix):
                top, nested, _ = name.removeprefix(prefix).partition("/")
                if nested:
                    entries[top] = {"type": "directory", "path": prefix + top, "oid": "0" * 40}
                if deep or not nested:
                    facts = {"size": len(content), "oid": _sha(content)}
                    entries[name] = {"type": "file", "path": name, **facts}
        if folder and not entries:
            return self.answer({}, 404, X_Error_Code="EntryNotFound")
        return self.answer(list(entries.values()))

    def preupload(self, repo, _):
        files = json.loads(self.body)["files"]
        for file in files:
            large = file["path"].endswith((".safetensors", ".parquet"))
            file |= {"uploadMode": "lfs" if large else "regular", "shouldIgnore": False}
        self.answer({"files": files})

    def batch(self, repo, _):
        upload = {"actions": {"upload": {"href": f"{self.server.url}/large"}}}
        self.answer({"objects": [item | upload for item in json.loads(self.body)["objects"]]})

    def commit(self, repo, _):
        for line in map(json.loads, self.body.splitlines()):
            value = line["value"]
            if line["key"] == "header":
                repo.commits.append(value["summary"])
            elif line["key"] == "deletedFile":
                del repo.files[value["path"]]
            elif line["key"] == "lfsFile":
                repo.files[value["path"]] = self.server.large_files[value["oid"]]
            else:
                repo.files[value["path"]] = base64.b64decode(value["content"])
        self.answer({"commitUrl": f"{self.address()}/commit/{repo.sha}", "commitOid": repo.sha})

    def download(self, repo, name):
        if name not in repo.files:
            return self.answer({}, 404, X_Error_Code="EntryNotFound", X_Repo_Commit=repo.sha)
        content = repo.files[name]
        return self.answer(content, ETag=f'"{_sha(content)}"', X_Repo_Commit=repo.sha)
