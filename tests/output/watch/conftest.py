import os
import re
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.programs import CHROMIUM
from tests.running import wait_until

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        rules = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=[rules, "--no-proxy-server"])


@pytest.fixture
def new_tab(browser):
    """Open tabs of one browser. None may show a dialog, log an error or ask another host for anything."""
    trouble = []

    def open_tab():
        tab = context.new_page()
        tab.on("dialog", lambda dialog: trouble.append(dialog.message) or dialog.dismiss())
        tab.on("pageerror", trouble.append)
        tab.on(
            "console",
            lambda message: re.search("ERR_CONNECTION|status of 503", message.text) or trouble.append(message.text),
        )
        tab.on("request", lambda r: r.url.startswith(("file:", "blob:", "http://127.0.0.1")) or trouble.append(r.url))
        return tab

    with browser.new_context() as context:
        yield open_tab
    assert not trouble


@pytest.fixture
def tab(new_tab):
    return new_tab()


@pytest.fixture
def watch(command):
    def start(folder, **options):
        server = command("watch", folder, *([] if "env" in options else ["--no-browser"]), **options)
        wait_until(lambda: not server.is_running or server.printed)
        server.address = server.printed.strip()
        return server

    return start


@pytest.fixture
def save(tmp_path):
    """Save a report's marks under a name that is not taken, and return its command as a shell reads it."""

    def save(tab):
        with tab.expect_download() as download:
            tab.click("#save")
        path = tmp_path / download.value.suggested_filename
        assert not path.exists()
        download.value.save_as(path)
        line = f"printf '%s\\0' {tab.inner_text('#command')}"
        words = os.fsdecode(subprocess.check_output(["sh", "-c", line], cwd=tmp_path)).split("\0")[:-1]
        assert (words[:2], words[3:]) == (["focused", "mark"], [path.name])
        return words[1:]

    return save


@pytest.fixture
def apply(save, command):
    return lambda tab: command(*save(tab)).wait()
