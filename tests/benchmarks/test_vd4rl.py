"""Downloads, through huggingface_hub itself, from a local server with the repository's layout."""

import hashlib
import json
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pytest
from huggingface_hub import constants

import mbrl
from mbrl.benchmarks.source import open_vd4rl
from mbrl.data.options import Options
from mbrl.errors import MbrlError
from tests import formats

COMMIT = "a" * 40
API, FILES = "/api/datasets/conglu/vd4rl", "/datasets/conglu/vd4rl/resolve/"


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        path, files = unquote(urlsplit(self.path).path), self.server.files
        self.server.requests.append((self.command, path))
        body = None
        if path.startswith(f"{API}/tree/"):
            folder = path.removeprefix(f"{API}/tree/").partition("/")[2]
            entries = [
                {"type": "file", "path": name, "size": len(content), "oid": COMMIT}
                for name, content in files.items()
                if name.startswith(folder)
            ]
            body = json.dumps(entries).encode() if entries else None
        elif path.startswith(API):
            listing = [{"rfilename": name} for name in files]
            body = json.dumps({"id": "conglu/vd4rl", "sha": COMMIT, "siblings": listing}).encode()
        elif path.startswith(FILES) and not path.endswith(self.server.withheld):
            body = files.get(path.removeprefix(FILES).partition("/")[2])
        self.send_response(404 if body is None else 200)
        self.send_header("Content-Length", len(body := body or b""))
        self.send_header("ETag", hashlib.sha1(body).hexdigest())
        self.send_header("X-Repo-Commit", COMMIT)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(tmp_path, cache, monkeypatch):
    for folder, write, side in [
        ("walker_walk/medium/64px", formats.dreamer, 64),
        ("walker_walk/medium_expert/64px", formats.dreamer, 64),
        ("cheetah_run/expert/84px", formats.vd4rl, 84),
    ]:
        (place := tmp_path / "vd4rl" / "main" / folder).mkdir(parents=True)
        episodes = [formats.played(10, seed=seed, side=side) for seed in range(3)]
        write(place, [e._replace(actions=e.actions.repeat(3, 1)) for e in episodes])
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        paths = (tmp_path / "vd4rl").rglob("*.*")
        server.files = {str(path.relative_to(tmp_path)): path.read_bytes() for path in paths}
        server.requests, server.withheld = [], ()
        endpoint = f"http://127.0.0.1:{server.server_port}"
        # What HF_ENDPOINT sets on import. Both must change, or files are asked of the real Hub.
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, endpoint)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", endpoint)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        threading.Thread(target=partial(server.serve_forever, 0.01)).start()
        yield server
        server.shutdown()


def downloads(hub):
    return sorted(p.split("/")[-1] for verb, p in hub.requests if verb == "GET" and FILES in p)


def test_a_broken_download_is_never_used_and_resumes(hub, cache):
    open_medium = partial(open_vd4rl, Options(), task="walker_walk", quality="medium")
    hub.withheld = "2.npz"
    with pytest.raises(MbrlError, match="The same command resumes"):
        open_medium()
    hub.withheld = ()
    assert len(open_medium()) == 3
    assert downloads(hub) == ["0.npz", "1.npz", "2.npz"]

    hub.requests.clear()
    assert (len(open_medium()), hub.requests) == (3, [])
    next(cache.rglob("1.npz")).write_bytes(b"cut short")
    assert (len(open_medium()), downloads(hub)) == (3, ["1.npz"])


def test_a_folder_that_is_not_there_is_an_error(hub):
    with pytest.raises(MbrlError, match="Cannot download vd4rl/main/humanoid_walk/random/64px"):
        open_vd4rl(Options(), task="humanoid_walk", quality="random")


def test_shards_train_by_name_in_their_own_task(hub, tmp_path):
    data = {"task": "cheetah_run", "quality": "expert", "resolution": 84, "image_size": 64}
    settings = {f"data.{key}": value for key, value in data.items()} | {"evaluation.episodes": 0}
    result = mbrl.run(
        "lompo_walker", preset="smoke", data="vd4rl", run_dir=tmp_path / "run", **settings
    )
    assert result["dataset"]["transitions"] == 30
    assert "domain: cheetah" in (tmp_path / "run" / "config.yaml").read_text()
