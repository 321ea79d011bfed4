"""Potato, set up for the six-dimension task on loopback, in an environment of its own."""

import json
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx

from metrics.terms import DIMENSIONS, GRADES
from tests.servers import wait_until

REQUIREMENT = "potato-annotation==2.12.1"


def install(folder: Path) -> Path:
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin" / "python", "-m", "pip", "install", "--quiet", REQUIREMENT], check=True)
    return folder


@contextmanager
def serve(environment: Path, folder: Path, base: str, rewrites: list[str]) -> Iterator[str]:
    """The address of a Potato server with its default settings, but for telemetry and the bind."""
    folder.mkdir()
    pairs = (
        {"id": f"pair-{n}", "text": {"Base policy": base, "Rewrite": text}} for n, text in enumerate(rewrites)
    )
    (folder / "pairs.jsonl").write_text("".join(json.dumps(pair) + "\n" for pair in pairs), "utf-8")
    config = {
        "annotation_task_name": "Certify",
        "task_dir": ".",
        "output_annotation_dir": "out",
        "data_files": ["pairs.jsonl"],
        "item_properties": {"id_key": "id", "text_key": "text"},
        "list_as_text": {"horizontal": True},
        "user_config": {"allow_all_users": True},
        "annotation_telemetry": {"enabled": False},
        "annotation_schemes": [
            {"annotation_type": "radio", "name": name, "description": name, "labels": list(GRADES)}
            for name in DIMENSIONS
        ],
    }
    (folder / "config.yaml").write_text(json.dumps(config), "utf-8")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url, log = f"http://127.0.0.1:{port}", folder / "potato.log"
    command = [str(environment.absolute() / "bin" / "potato"), "start", "config.yaml"]
    with log.open("wb") as output:
        process = subprocess.Popen(
            [*command, "--host", "127.0.0.1", "--port", str(port)], cwd=folder, stdout=output, stderr=output
        )

    def is_up() -> bool:
        if process.poll() is not None:
            raise SystemExit(f"Potato stopped:\n{log.read_text('utf-8')}")
        try:
            return not httpx.get(url, timeout=60).is_error
        except httpx.ConnectError:
            return False

    try:
        wait_until(is_up, 300)
        yield url
    finally:
        process.kill()
        process.wait()
