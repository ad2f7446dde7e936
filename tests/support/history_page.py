"""Fixtures that run `lakebed ui`, and a Chromium to open it in."""

import http.client
import json
import shutil
import signal
import subprocess
from urllib.parse import urlencode, urlsplit

import pytest

# Without these, Chromium calls home.
CHROMIUM_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


class HistoryPage:
    """A running `lakebed ui`."""

    def __init__(self, program, warehouse, *options):
        self.process = subprocess.Popen([program, "-w", warehouse, "ui", *options], stdout=subprocess.PIPE, text=True)
        self.address = self.process.stdout.readline().strip()
        self.url = urlsplit(self.address)

    def request(self, path, method="GET", headers=None):
        """The status and the body."""
        connection = http.client.HTTPConnection(self.url.hostname, self.url.port, timeout=120)
        try:
            connection.request(method, path, headers=headers or {})
            response = connection.getresponse()
            return response.status, response.read().decode()
        finally:
            connection.close()

    def ask(self, endpoint, **parameters):
        """The answer about table `t`, or another that the parameters name. An error comes as `{"error": text}`."""
        query = urlencode({"schema": "default", "table": "t", **parameters}, doseq=True)
        status, body = self.request(f"{self.url.path}api/{endpoint}?{query}")
        return json.loads(body) if status == 200 else {"error": body}

    def stop(self):
        """Presses Ctrl-C, and returns the exit status."""
        self.process.send_signal(signal.SIGINT)
        self.process.stdout.close()
        return self.process.wait(timeout=60)


@pytest.fixture
def ui(program, warehouse):
    """The history page of `warehouse`."""
    server = HistoryPage(program, warehouse)
    yield server
    assert server.stop() == 0


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("there is no chromium on PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)


@pytest.fixture
def page(browser, ui):
    """A tab for `ui`. The test fails if a script throws, or if anything is asked of another address."""
    context = browser.new_context(permissions=["clipboard-read", "clipboard-write"], timezone_id="UTC")
    context.set_default_timeout(60_000)
    tab = context.new_page()
    faults = []
    tab.on("pageerror", lambda error: faults.append(error))
    tab.on("request", lambda request: request.url.startswith(ui.address) or faults.append(request.url))
    yield tab
    context.close()
    assert faults == []
