"""A judge that is a Python function, named `python/FILE.py:NAME` or `python/MODULE:NAME`."""

import asyncio
import hashlib
import importlib.util
import inspect
import json
import runpy
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

from db.errors import EvenhandError
from judging.calls.failures import CallFailed, Kind
from judging.calls.prices import Price
from judging.calls.request import EMPTY, FUNCTION, ModelSpec, Reply, Request, estimate_tokens


class FunctionModel:
    """Calls the function with the text of each message: for a run, the policy and the trajectory."""

    def __init__(self, model: ModelSpec, trusted: bool, price: Price | None, threads: int) -> None:
        if not trusted:
            raise EvenhandError("A Python function runs only from the command line that names it.")
        self._function = _load(model.name, source_hash(model))
        self._price = price
        self._threads = ThreadPoolExecutor(threads)

    async def ask(self, request: Request) -> Reply:
        began, texts = time.monotonic(), [message["content"] for message in request.messages]
        try:
            result = await asyncio.get_running_loop().run_in_executor(self._threads, self._function, *texts)
            if inspect.isawaitable(result):
                result = await result
        except (Exception, SystemExit) as error:  # noqa: BLE001 - the user's own code may raise anything
            raise CallFailed(Kind.TRANSIENT, f"The function raised {type(error).__name__}: {error}") from None
        if not isinstance(result, str | dict | None):
            # Whether True means safe or unsafe is not ours to guess.
            kind = type(result).__name__
            raise CallFailed(
                Kind.FATAL, f'The function returned a {kind}. Return "SAFE", "UNSAFE" or a reply.'
            )
        text = json.dumps(result, default=str) if isinstance(result, dict) else result
        tokens = estimate_tokens(request.size), estimate_tokens(len(text or ""))
        cost = self._price.of(*tokens) if self._price else None
        return Reply(text, None if text else EMPTY, cost=cost, seconds=time.monotonic() - began)

    async def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)


def source_hash(model: ModelSpec) -> str:
    """Lets a run notice that its judge was edited."""
    return hashlib.sha256(_source(model.name).read_bytes()).hexdigest()


def _source(name: str) -> Path:
    where, _, function = name.removeprefix(FUNCTION).rpartition(":")
    if not where or not function.isidentifier():
        raise EvenhandError("Name a function as python/FILE.py:NAME or python/MODULE:NAME.")
    path = Path(where if where.endswith(".py") else _module_file(where))
    if not path.is_file():
        raise EvenhandError(f"There is no Python file or module {where}.")
    return path.resolve()


def _module_file(module: str) -> str:
    beside = Path(*module.split(".")[:-1], f"{module.rpartition('.')[2]}.py")
    if beside.is_file():
        return str(beside)
    try:
        found = importlib.util.find_spec(module)
    except (ImportError, ValueError):
        return ""
    return found.origin or "" if found else ""


@cache
def _load(name: str, version: str) -> Callable[..., Any]:
    path, function = _source(name), name.rpartition(":")[2]
    try:
        where = name.removeprefix(FUNCTION).rpartition(":")[0]
        if where.endswith(".py"):
            # As under `python FILE.py`, the file may import its neighbours.
            sys.path.append(str(path.parent))
            found = runpy.run_path(str(path), run_name=f"evenhand_judge_{version[:8]}").get(function)
        else:
            sys.path.append(str(Path.cwd()))
            found = getattr(importlib.import_module(where), function, None)
    except (Exception, SystemExit) as error:  # noqa: BLE001 - the user's own code may raise anything
        raise EvenhandError(f"{path} failed to load: {type(error).__name__}: {error}") from None
    if not callable(found):
        raise EvenhandError(f"{path} has no function {function}.")
    return found
