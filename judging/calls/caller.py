"""Getting a reply out of one model. This is the only layer that retries."""

import asyncio
import contextlib
import random
from typing import Protocol

from db.errors import EvenhandError
from judging.calls.failures import CallFailed, Kind
from judging.calls.function import FunctionModel
from judging.calls.pacing import Pacer
from judging.calls.prices import Price
from judging.calls.request import Answer, ModelSpec, Reply, Request

ATTEMPTS, THROTTLED_ATTEMPTS = 5, 12
FIRST_BACKOFF, LONGEST_BACKOFF = 0.25, 30.0


class Model(Protocol):
    async def ask(self, request: Request) -> Reply: ...

    async def close(self) -> None: ...


class Sponsor(Protocol):
    """The job on whose behalf the calls are made."""

    halted: asyncio.Event

    @property
    def timeout(self) -> float | None: ...

    async def admit(self, request: Request) -> None:
        """Wait until one more attempt is within the job's limits, or the job is halted."""

    def keep(self, answer: Answer) -> None: ...

    def lost(self, request: Request, failure: CallFailed) -> None: ...


def open_model(spec: ModelSpec, trusted: bool, price: Price | None, concurrency: int) -> Model:
    if spec.is_function:
        return FunctionModel(spec, trusted, price, concurrency)
    from judging.calls.remote import RemoteModel  # late: it imports litellm

    return RemoteModel(spec, trusted, price)


class Caller:
    def __init__(self, model: Model, concurrency: int, sponsor: Sponsor) -> None:
        self.model = model
        self._pacer = Pacer(concurrency)
        self._sponsor = sponsor

    async def answer(self, request: Request) -> None:
        """Hand the sponsor a reply, or leave the call owed. Raises when no call can succeed.

        A call keeps its slot while it backs off, so a provider that throttles everything hears nothing.
        """
        sponsor, timeouts = self._sponsor, 0
        async with self._pacer:
            for attempt in range(1, THROTTLED_ATTEMPTS + 1):
                await sponsor.admit(request)
                if sponsor.halted.is_set():
                    return
                try:
                    reply = await self._attempt(request, timeouts)
                except CallFailed as failure:
                    sponsor.lost(request, failure)
                    if reason := self._pacer.failed(failure):
                        sponsor.halted.set()
                        raise EvenhandError(reason) from None
                    allowed = THROTTLED_ATTEMPTS if failure.kind is Kind.THROTTLED else ATTEMPTS
                    if failure.kind is Kind.REJECTED or attempt >= allowed:
                        return
                    timeouts += failure.kind is Kind.TIMED_OUT
                    await rest(_backoff(attempt, failure), sponsor.halted)
                else:
                    self._pacer.succeeded(reply.seconds)
                    sponsor.keep((request, reply))
                    return

    async def _attempt(self, request: Request, timeouts: int) -> Reply:
        """The wait covers the whole reply, so one that drips cannot outlive it.

        It is counted in steps: patience may grow meanwhile, and a stall of our own is not the provider's.
        """
        call, waited = asyncio.ensure_future(self.model.ask(request)), 0.0
        # One timeout is most likely a hang. More suggest a call that really is slow.
        stretch = 3 ** max(0, timeouts - 1)
        try:
            while (left := (self._sponsor.timeout or self._pacer.patience() * stretch) - waited) > 0:
                await asyncio.wait([call], timeout=min(left, 1.0))
                if call.done():
                    return call.result()
                waited += min(left, 1.0)
        finally:
            call.cancel()
        raise CallFailed(Kind.TIMED_OUT, f"No reply came in {waited:g} seconds.")


def _backoff(attempt: int, failure: CallFailed) -> float:
    own = min(LONGEST_BACKOFF, FIRST_BACKOFF * 2 ** (attempt - 1)) * random.uniform(0.5, 1)
    return max(own, failure.retry_after or 0)


async def rest(seconds: float, halted: asyncio.Event) -> None:
    """Sleep, but not through a halt."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await halted.wait()
