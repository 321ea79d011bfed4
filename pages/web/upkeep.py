"""What the server does by itself, between requests."""

import gc
import importlib
import logging
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from annotation import studies
from annotation.desk import tasks
from annotation.scope import SHELL
from db.database import open_database
from db.errors import StorageError
from pages.navigation import PAGES

EVERY_SECONDS = 3


@asynccontextmanager
async def lifespan(_: object) -> AsyncIterator[None]:
    stopping = threading.Event()
    threading.Thread(target=_keep_up, args=(stopping,), name="upkeep", daemon=True).start()
    yield
    stopping.set()


def _keep_up(stopping: threading.Event) -> None:
    # Imported here, so that the server answers meanwhile and no page's first visitor waits for its imports.
    from judging import label_order
    from judging.jobs.launch import resume_interrupted

    db = open_database()
    resume_interrupted(db)
    for page in PAGES:
        importlib.import_module(f"pages.{page.name}")
    # A full collection over these modules would stall every save for about 100 ms.
    gc.freeze()
    while not stopping.wait(EVERY_SECONDS):
        try:
            for study in studies.visible_to(db, SHELL):
                tasks.keep_up(db, study.id)
                label_order.refresh(db, study.id)
        except StorageError as error:
            logging.getLogger("evenhand").warning("%s", error)
