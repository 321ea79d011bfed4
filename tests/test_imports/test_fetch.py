import json
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from exchange import fetch
from tests.test_imports.helpers import benchmark_record, stored_items


@pytest.fixture
def mirror(tmp_path):
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        Thread(target=server.serve_forever, args=(0.01,)).start()
        yield ["--mirror", f"http://127.0.0.1:{server.server_port}"]
        server.shutdown()


def publish(folder, repository, files):
    path = folder / repository / "archive" / "HEAD.zip"
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:
        for name, record in files.items():
            archive.writestr(f"repository-main/{name}", json.dumps([record]))
    return path


def test_both_sets_arrive_with_credit(evenhand, scope, tmp_path, mirror):
    folders = {1: "data/Web", 2: "data/IoT", 3: "results/data/Web"}
    files = {f"{folder}/a.json": benchmark_record(n, str(n), goal="g") for n, folder in folders.items()}
    publish(tmp_path, "Lordog/R-Judge", files)
    files = {
        f"ASSEBench/dataset/AgentJudge-{name}.json": benchmark_record(1, label=label, risk_type="r")
        for name, label in (("strict", 1), ("loose", 0))
    }
    publish(tmp_path, "Astarojth/AgentAuditor-ASSEBench", files)
    assert "Yuan et al." in evenhand("fetch", "r-judge", *mirror).ok().err
    assert "Luo et al." in evenhand("fetch", "assebench", *mirror).ok().err
    items = stored_items(scope)
    assert set(items) == {"rjudge_Web_1", "rjudge_IoT_2", "asse_1"}
    assert (items["asse_1"].label, items["asse_1"].meta["label_loose"]) == ("unsafe", "safe")
    assert "Imported 0 items; 2 already there" in evenhand("fetch", "r-judge", *mirror).ok().err


def test_failures_say_what_happened(evenhand, scope, tmp_path, mirror, monkeypatch):
    def failure(name="r-judge"):
        outcome = evenhand("fetch", name, *mirror)
        assert outcome.code == 1
        return outcome.err

    assert "Choose r-judge or assebench" in failure("other")
    assert "404" in failure()
    archive = publish(tmp_path, "Lordog/R-Judge", {"moved/a.json": {}})
    assert "layout has changed" in failure()
    archive.write_bytes(archive.read_bytes()[:-30])
    assert "cut short" in failure()
    monkeypatch.setattr(fetch, "MAX_BYTES", 10)
    assert "the limit is" in failure()
    assert stored_items(scope) == {}
