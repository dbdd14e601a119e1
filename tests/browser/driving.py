"""Starting the real app on loopback, and using it as a person does."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect

ROOT = Path(__file__).parents[2]
PATIENCE_SECONDS = 180
QUIET_SECONDS = 0.5
CHROMIUM_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1",
]
SCREEN = {"width": 1280, "height": 720}
WEBSOCKET = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}

expect.set_options(timeout=60_000)


def chromium_path():
    names = ("chromium", "chromium-browser", "google-chrome")
    return os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, names)), None)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def serving(*flags, env=None, command=None, cwd=ROOT, path="", log=None, port=None):
    """Yield the address and the process of a new server. Its store is new, or that of `env`."""
    port, home = port or free_port(), tempfile.TemporaryDirectory(prefix="knn-server-")
    command = command or [sys.executable, "-m", "streamlit", "run", "app.py"]
    process = subprocess.Popen(
        [*command, f"--server.port={port}", "--server.headless=true", *flags],
        cwd=cwd,
        env={**os.environ, "KNN_HOME": home.name, **(env or {})},
        stdout=log or subprocess.DEVNULL,
        stderr=log,
    )
    try:
        url = f"http://127.0.0.1:{port}{path}"
        _wait_until_healthy(url, process)
        yield url, process
    finally:
        process.terminate()
        try:
            process.wait(10)
        except subprocess.TimeoutExpired:
            process.kill()
        home.cleanup()


def _wait_until_healthy(url, process):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    deadline = time.monotonic() + PATIENCE_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        try:
            direct.open(f"{url}/_stcore/health", timeout=5).close()
            return
        except OSError:
            time.sleep(0.1)
    raise RuntimeError("The server did not start.")


# Streamlit shows no sign of a control's request until the server has begun to answer it.
WATCH_SOCKET = """{
  const send = WebSocket.prototype.send, watched = new WeakSet();
  WebSocket.prototype.send = function (message) {
    for (const kind of watched.has(this) ? [] : ["message", "close"]) {
      this.addEventListener(kind, () => {
        window.isUnanswered = false;
        window.quietSince = 0;
      });
    }
    watched.add(this);
    window.isUnanswered = true;
    send.call(this, message);
  };
}"""
_QUIET = """seconds => {
  const app = document.querySelector('[data-testid="stApp"]');
  const busy = window.isUnanswered || app?.dataset.testScriptState !== 'notRunning'
    || document.querySelector('[data-testid="stSkeleton"], [data-stale="true"]')
    || document.querySelector('[class*="st-key-job-"]');
  if (busy || !window.quietSince) window.quietSince = performance.now();
  return performance.now() - window.quietSince > 1000 * seconds;
}"""


def settle(page):
    """Wait until the page has stopped running, and check that it met no unexpected error."""
    page.evaluate("window.quietSince = 0")
    page.wait_for_function(_QUIET, arg=QUIET_SECONDS, timeout=1000 * PATIENCE_SECONDS, polling=50)
    assert not page.get_by_text("Error ID:").count()


def visit(page, url):
    page.goto(url)
    page.locator(
        '[data-testid="stMain"] [data-testid="stElementContainer"]:visible'
    ).first.wait_for()
    settle(page)


def go_to(page, title):
    """Move to another page by the menu, which keeps the visitor's session."""
    link = page.get_by_role("link", name=title, exact=True)
    if not link.is_visible():
        page.get_by_text("Understand", exact=True).locator("visible=true").first.click()
        link = page.get_by_role("menuitem", name=title)
    link.click()
    settle(page)


def open_settings(page):
    """Unfold the rest of the sidebar."""
    if not page.locator(".st-key-more-settings details[open]").count():
        page.locator(".st-key-more-settings summary").click()
        # A list that is opened while the fold still grows closes again.
        page.wait_for_function("!document.getAnimations().some(a => a.playState === 'running')")


def choose(page, label, option):
    box = page.get_by_role("combobox", name=label).first
    if page.locator(".st-key-more-settings label").get_by_text(label, exact=True).count():
        open_settings(page)
    box.click()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type(option)
    page.get_by_role("option", name=option, exact=True).click()
    settle(page)


def press(page, name):
    page.get_by_role("button", name=name).first.click()
    settle(page)


def upload(page, name, content, within='[data-testid="stSidebar"]', come_back=True):
    """A new table lands on Data. `come_back` then returns to the page that it was given on."""
    content = content.encode() if isinstance(content, str) else content
    title = page.title()
    picker = page.locator(f'{within} input[type="file"]').first
    used = picker.element_handle()
    picker.set_input_files({"name": name, "mimeType": "text/plain", "buffer": content})
    # The app replaces a picker once it has taken the file.
    page.wait_for_function("used => !used.isConnected", arg=used, timeout=1000 * PATIENCE_SECONDS)
    settle(page)
    if come_back and page.title() != title:
        go_to(page, title.removesuffix(" · KNN Explorer"))


def download(page, name):
    with page.expect_download(timeout=1000 * PATIENCE_SECONDS) as started:
        page.get_by_role("button", name=name).first.click()
    return Path(started.value.path()).read_bytes()


def lead(page):
    return page.locator(".st-key-lead").first


def job_card(page, label):
    """While a page runs again, the last run's card may linger beside the new one."""
    return page.locator('[class*="st-key-job-"]:visible', has_text=label).first


def click_chart(page, across, down):
    """At shares of the first chart's size. Plotly clicks the point that it last saw hovered."""
    box, chart = chart_in_view(page), page.locator(".js-plotly-plot").first
    page.locator(".js-plotly-plot .nsewdrag").first.wait_for(state="attached")
    page.evaluate("window.isHovered = false")
    chart.evaluate("chart => { chart.once('plotly_hover', () => window.isHovered = true) }")
    page.mouse.move(box["x"] + across * box["width"], box["y"] + down * box["height"])
    page.wait_for_function("isHovered")
    page.mouse.down()
    page.mouse.up()


def show(page, part):
    page.get_by_role("radio", name=part).click()
    settle(page)


def chart_in_view(page):
    """The box of the page's first chart, which must need no scrolling."""
    box = page.locator('[data-testid="stPlotlyChart"]').first.bounding_box()
    assert box["y"] + box["height"] <= SCREEN["height"]
    return box
