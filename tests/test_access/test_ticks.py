from streamlit.proto.BackMsg_pb2 import BackMsg

from pages.web import ticks


def test_ticks_wait_for_a_moment_after_a_click(monkeypatch):
    click, tick = (
        BackMsg(rerun_script={"page_name": "runs", "is_auto_rerun": auto}).SerializeToString()
        for auto in (False, True)
    )
    one = ticks.TickFilter()
    assert [one.passes(message) for message in (tick, click, tick, click)] == [True, True, False, True]
    monkeypatch.setattr(ticks, "QUIET_SECONDS", 0)
    assert [one.passes(message) for message in (click, tick)] == [True, True]
