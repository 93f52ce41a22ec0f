"""GitHub on loopback: real git over HTTP, and an API and raw files with an hourly limit."""

import gzip
import json
import os
import subprocess
import time
from collections import Counter
from contextlib import contextmanager
from urllib.parse import unquote, urlsplit

import httpx

from kernelindex.sources.http import Fetcher
from tests.sources.pull.upstream import divert_git
from tests.sources.rigs import Repo, web_server

GIT, API, RAW = "github.com", "api.github.com", "raw.githubusercontent.com"
MEDIA = "media.githubusercontent.com"


class Forge(httpx.HTTPTransport):
    """Every request goes to one server, with the host it was meant for as its first folder.

    `limits` are the requests that each host allows, `counts` those that it got, and `fetches`
    the packs that git asked each repository for. `files` holds what other hosts serve.
    """

    def __init__(self, folder, server):
        super().__init__()
        self._folder, self._url = folder, server.url
        self.repos, self.files, self.waits = {}, {}, []
        self.limits = {API: 60, RAW: 60, MEDIA: 60}
        self.counts, self.fetches, self.sent_bytes = Counter(), Counter(), 0
        server.fallback = self._answer

    def commit(self, repo, files, branch="main"):
        if repo not in self.repos:
            self.repos[repo] = Repo(self._folder / repo)
        made = self.repos[repo]
        if branch == "main":
            return made.commit(files)
        made.git("checkout", "-q", "-b", branch)
        sha = made.commit(files)
        made.git("checkout", "-q", "main")
        return sha

    def fetcher(self, **options):
        return Fetcher(self, sleep=self.waits.append, **options)

    def handle_request(self, request):
        url = f"{self._url}/{request.url.host}{request.url.raw_path.decode()}"
        return super().handle_request(httpx.Request("GET", url, headers=request.headers))

    def _answer(self, request):
        _, host, path = unquote(urlsplit(request.path).path).split("/", 2)
        body = request.rfile.read(int(request.headers.get("Content-Length", 0)))
        self.counts[host] += 1
        if self.counts[host] > self.limits.get(host, float("inf")):
            spent = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time()) + 3_600}
            return (403, spent, "") if host == API else (429, {}, "")
        owner, name, rest = f"{path.removeprefix('repos/')}//".split("/", 2)
        repo = f"{owner}/{name}"
        if host not in (GIT, API, RAW) or repo not in self.repos:
            return self.files.get(f"https://{host}/{path}", (404, {}, ""))
        if host == GIT:
            return self._upload_pack(repo, request, body)
        try:
            return (self._api if host == API else self._raw)(self.repos[repo], rest.rstrip("/"))
        except subprocess.CalledProcessError:
            return 404, {}, ""

    def _upload_pack(self, repo, request, body):
        body = gzip.decompress(body) if request.headers["Content-Encoding"] else body
        self.fetches[repo] += b"command=fetch" in body
        command = ["git", "-c", "uploadpack.allowFilter=true", "upload-pack", "--stateless-rpc"]
        command += [*["--advertise-refs"] * (not body), str(self.repos[repo].folder)]
        environment = {"GIT_PROTOCOL": request.headers["Git-Protocol"], "PATH": os.environ["PATH"]}
        output = subprocess.run(command, input=body, env=environment, capture_output=True).stdout
        self.sent_bytes += len(output)
        kind = "result" if body else "advertisement"
        return 200, {"Content-Type": f"application/x-git-upload-pack-{kind}"}, output

    def _raw(self, repo, place):
        name = place.replace("/", ":", 1)
        return subprocess.check_output(["git", "-C", repo.folder, "cat-file", "blob", name])

    def _api(self, repo, call):
        ref = call.rpartition("/")[2]
        if call.startswith("commits/"):
            sha, date = repo.git("log", "-1", "--format=%H %cI", ref).split()
            return json.dumps({"sha": sha, "commit": {"committer": {"date": date}}})
        rows = (row.split(maxsplit=3) for row in repo.git("ls-tree", "-r", "-l", ref).splitlines())
        tree = [
            {"type": kind, "sha": sha, "size": int(rest.split()[0]), "path": rest.split("\t")[1]}
            for _, kind, sha, rest in rows
        ]
        return json.dumps({"tree": tree})


@contextmanager
def running_forge(folder):
    with web_server() as server, divert_git(f"{server.url}/{GIT}/"):
        yield Forge(folder, server)
