"""Tells what the user chose from what a browser repeats because it has not had the last answer yet.

A browser sends its address and every control's value with whatever the user does. On a slow line, those are
ones that the server has changed since. So a page's earlier addresses are remembered, and mean the latest.
Back and links, which do mean an earlier one, say so with `MOVED`.
"""

from collections import defaultdict, deque
from dataclasses import dataclass, field

import streamlit as st

# shell.js adds it to the entries that Back can return to.
MOVED = "moved"
_STATE, _REMEMBERED = "evenhand.trail", 20

View = dict[str, list[str]]


@dataclass
class _Trail:
    page: str = ""
    views: deque[View] = field(default_factory=lambda: deque(maxlen=_REMEMBERED))
    # For each control, the values that it has been given since the user last changed it.
    given: defaultdict[str, deque[object]] = field(
        default_factory=lambda: defaultdict(lambda: deque(maxlen=_REMEMBERED))
    )
    # Whether the request in hand was sent before the last answer arrived.
    is_behind: bool = False


def arrive(page: str) -> None:
    """Call it before a page is drawn."""
    if not is_on(page):
        st.session_state[_STATE] = _Trail(page)
    latest()
    _trail().is_behind = False


def is_on(page: str) -> bool:
    return _trail().page == page


def latest() -> View:
    """The address, after replacing one that is out of date with the one that it has become."""
    trail, sent = _trail(), _sent()
    if sent.pop(MOVED, None) or sent not in trail.views:
        trail.views.clear()
        trail.views.append(sent)
    if trail.views[-1] != _sent():
        trail.is_behind = True
        st.query_params.from_dict(trail.views[-1])
    return dict(trail.views[-1])


def move_to(view: View) -> None:
    if view != latest():
        _trail().views.append(view)
        st.query_params.from_dict(view)


def is_behind() -> bool:
    latest()
    return _trail().is_behind


def give(key: str, value: object) -> None:
    """Set a control's value."""
    st.session_state[key] = value
    if value not in (given := _trail().given[key]):
        given.append(value)


def was_chosen(key: str) -> bool:
    """In a control's callback: whether the user changed it."""
    given = _trail().given[key]
    if is_behind() and st.session_state[key] in given:
        return False
    given.clear()
    return True


def _trail() -> _Trail:
    trail: _Trail = st.session_state.setdefault(_STATE, _Trail())
    return trail


def _sent() -> View:
    return {name: st.query_params.get_all(name) for name in st.query_params}
