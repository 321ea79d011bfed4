"""The process behind jobs started from a page: `python -m judging.jobs.background WORKER JOB...`."""

import os
import sys
import threading

import psutil


def main(worker: str, *job_ids: str) -> None:
    # Before the imports, which are most of the first seconds' work: annotators' pages come first.
    if sys.platform == "win32":
        psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
    else:
        os.nice(10)
    from db.database import open_database
    from judging.jobs.engine import Engine

    # The parent writes a byte once the start is committed.
    if not os.read(sys.stdin.fileno(), 1):
        return
    engine = Engine(open_database(), [int(job_id) for job_id in job_ids], worker)

    def leave_with_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        engine.leave()

    threading.Thread(target=leave_with_parent, daemon=True).start()
    engine.run()


if __name__ == "__main__":
    main(*sys.argv[1:])
