"""What people do, on a page or elsewhere, and what they are then told."""

import ast

from playwright.sync_api import expect
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from annotation.answers import NewAnswer, add_labels
from tests.servers import ROOT, settle, wait_until


def page_calls():
    """Each call in the pages' source, outside `forms`, and whether its result is used."""
    for path in (ROOT / "pages").rglob("*.py"):
        tree = ast.parse(path.read_text("utf-8"))
        unused = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
        for node in ast.walk(tree) if path.name != "forms.py" else ():
            if isinstance(node, ast.Call):
                yield node, node not in unused


def button(page, name):
    return page.get_by_role("button", name=name).filter(visible=True).first


def press(page, name):
    button(page, name).click()


def agree(page, question):
    """Read the question, and say yes."""
    expect(page.get_by_role("dialog").filter(has_text=question)).to_be_visible()
    press(page, "Yes, ")


def tab(page, name):
    page.get_by_role("tab", name=name).click()
    expect(page.get_by_role("tab", name=name)).to_have_attribute("aria-selected", "true")
    settle(page)


def menu(page, title):
    page.get_by_test_id("stSidebarNavLink").filter(has_text=title).click()
    expect(page.get_by_role("heading", level=1).first).to_have_text(title)
    settle(page)


def select(page, label, option):
    settle(page)
    page.get_by_role("combobox", name=label).first.click()
    page.get_by_role("option", name=option, exact=True).click()


def upload(page, files, within=None):
    """Pick files on a page at rest: Streamlit drops a pick that meets the start of a run."""
    (field := (within or page).locator("input[type=file]")).first.wait_for(state="attached")
    settle(page)
    field.set_input_files(files)


def says(page, text):
    expect(page.get_by_text(text).first).to_be_visible()


def dismiss_messages(page):
    page.locator("[data-testid=stToast] button").evaluate_all("all => all.forEach((x) => x.click())")
    expect(page.get_by_test_id("stToast")).to_have_count(0)


def label(scope, item, **by_rater):
    with scope.change() as change:
        add_labels(change, [NewAnswer(item, rater, {"label": word}) for rater, word in by_rater.items()])


# Streamlit listens with addEventListener, so what the server says can be kept from it for a while.
_HOLD_MESSAGES = """(() => {
  const listen = WebSocket.prototype.addEventListener;
  WebSocket.prototype.addEventListener = function (type, handle, ...rest) {
    const held = (event) => (window.held ? window.held.push(() => handle(event)) : handle(event));
    return listen.call(this, type, type === "message" ? held : handle, ...rest);
  };
  const send = WebSocket.prototype.send;
  WebSocket.prototype.send = function (message) {
    if (window.dropping) window.dropping--;
    else send.call(this, message);
  };
})()"""


class SlowLine:
    """A page that can be kept from hearing the server's answers, as on a slow connection."""

    def __init__(self, server, path):
        self.requests = self._answers = 0
        self.page = server.open(path=path, prepare=self._tap)
        expect(self.page.get_by_role("heading", level=1)).to_be_visible()
        settle(self.page)

    def _tap(self, page):
        page.add_init_script(_HOLD_MESSAGES)
        page.on(
            "websocket", lambda line: (line.on("framesent", self._sent), line.on("framereceived", self._got))
        )

    def _sent(self, _):
        self.requests += 1

    def _got(self, frame):
        message = ForwardMsg.FromString(frame)
        if message.HasField("script_finished"):
            self._answers += message.script_finished == ForwardMsg.FINISHED_SUCCESSFULLY

    def unheard(self, act):
        """Act, and wait until the server has drawn its answer, which the page does not get yet."""
        self.page.evaluate("window.held ??= []")
        before = self._answers
        act()
        wait_until(lambda: self.page.wait_for_timeout(1) or self._answers > before, 30)

    def catch_up(self):
        self.page.evaluate("(() => { const all = held; held = null; all.forEach((give) => give()); })()")
        settle(self.page)
