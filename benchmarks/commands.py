"""Runs an `evenhand` command and prints its cost. Keep the caller small: a child starts at its size."""

import os
import subprocess
import sys
import time

HEADER = f"{'':<34}{'wall s':>8}{'CPU s':>8}{'peak MB':>9}"


def measure(title: str, database: str, arguments: list[object], expected: str) -> None:
    """Exits unless the command's messages hold `expected`."""
    started = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "cli", *map(str, arguments)],
        env=os.environ | {"EVENHAND_DB": database},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    said = process.stdout.read() if process.stdout else ""
    usage = os.wait4(process.pid, 0)[2]
    seconds = time.perf_counter() - started
    if expected not in said:
        sys.exit(f"{title}: expected {expected!r}, got {said!r}")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    print(f"{title:<34}{seconds:>8.1f}{usage.ru_utime + usage.ru_stime:>8.1f}{megabytes:>9.0f}", flush=True)
