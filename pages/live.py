"""Pages that follow the database, and their share of the processor."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from importlib.resources import files
from typing import NoReturn, ParamSpec

import streamlit as st

from pages import trail
from pages.widgets import attempt

Arguments = ParamSpec("Arguments")

_TIMER = (files("pages") / "timer.js").read_text("utf-8")
_REDRAWING, _REST_UNTIL, _TIMERS = "evenhand.redrawing", "evenhand.rest_until", "evenhand.timers"
_REST_FACTOR, _LONGEST_REST = 5, 10
_LONGEST_WAIT = 3
# The threads that are drawing a page.
_drawing: set[int] = set()


def part(draw: Callable[Arguments, None]) -> Callable[Arguments, None]:
    """A fragment: a change to one of its controls draws it alone. Use it in place of st.fragment."""

    @wraps(draw)
    def drawing(*arguments: Arguments.args, **named: Arguments.kwargs) -> None:
        # Changes of the same instant come in one request, which is for a part if any of them is.
        if trail.has_callbacks_due():
            redraw()
        draw(*arguments, **named)

    return st.fragment(drawing)


def repeat(seconds: float | None, draw: Callable[[], None]) -> None:
    """Call `draw` now, and again alone every so many seconds, if given."""
    number = st.session_state[_TIMERS] = st.session_state.get(_TIMERS, 0) + 1

    @part
    def timed() -> None:
        draw()
        if seconds:
            st.components.v2.component("evenhand_timer", js=_TIMER)(key=f"timer-{number}", data=seconds)

    timed()


def watch(token: Callable[[], object], every: float = 0.5) -> None:
    """Draw the page again whenever the cheap `token()` changes. Call it before reading the data."""
    drawn_for = token()

    def poll() -> None:
        with attempt():
            if time.monotonic() >= st.session_state.get(_REST_UNTIL, 0) and token() != drawn_for:
                st.session_state[_REDRAWING] = True
                redraw()

    repeat(every, poll)


def redraw() -> NoReturn:
    """Draw the whole page again, unless the user has asked for another meanwhile."""
    # Reading the session lets that request go first. A rerun would override it.
    st.session_state.get(_REDRAWING)
    st.rerun()


@contextmanager
def paced() -> Iterator[None]:
    """Around a page: `watch` rests after a costly redraw, or a busy study would take a whole core."""
    redrawing, started = st.session_state.pop(_REDRAWING, False), time.thread_time()
    st.session_state[_TIMERS] = 0
    _drawing.add(threading.get_ident())
    try:
        yield
    finally:
        _drawing.discard(threading.get_ident())
    rest = min(_REST_FACTOR * (time.thread_time() - started), _LONGEST_REST) if redrawing else 0
    st.session_state[_REST_UNTIL] = time.monotonic() + rest


def give_way() -> None:
    """Wait, for a few seconds at most, while a page is being drawn. Threads share one interpreter."""
    until = time.monotonic() + _LONGEST_WAIT
    while _drawing and time.monotonic() < until:
        time.sleep(0.05)
