"""Keeps a live page's timer from undoing a click.

A timer's tick names the page that the browser shows. Streamlit lets the newest request decide the page, so a
tick just after a click on the menu would cancel that click. Dropping a tick costs nothing: another follows.
"""

import time

from streamlit.proto.BackMsg_pb2 import BackMsg

QUIET_SECONDS = 1.0


class TickFilter:
    """One for each websocket."""

    def __init__(self) -> None:
        self._quiet_until = 0.0

    def passes(self, data: bytes) -> bool:
        message = BackMsg.FromString(data)
        if message.rerun_script.is_auto_rerun:
            return time.monotonic() >= self._quiet_until
        if message.HasField("rerun_script"):
            self._quiet_until = time.monotonic() + QUIET_SECONDS
        return True
