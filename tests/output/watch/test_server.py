"""Who can reach `focused watch`, and what it refuses."""

import signal
import stat
import urllib.error
import urllib.request
from pathlib import Path

import pytest
from playwright.sync_api import expect

from focused.store.mark_log import FILE_NAME, Mark, mark_times, post_marks
from tests.programs import needs_browser
from tests.running import wait_until

URL = "http://a.test/"


@pytest.fixture
def folder(web, crawl):
    return crawl(seeds=web.add_site("a.test", 3)[0]).folder


def test_strangers_and_malformed_requests_are_refused_without_a_traceback(folder, watch):
    server = watch(folder)
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    mark, body = server.address.replace("/?", "/mark?"), b'{"id": 1, "relevant": false}'
    for url, headers, data, status in [
        (server.address[:-1], {}, None, 403),
        (server.address, {"Host": "other.test"}, None, 403),
        (mark, {"Origin": "http://other.test"}, body, 403),
        (mark.partition("?")[0], {}, body, 403),
        (mark, {}, b'{"id": 999, "relevant": true}', 400),
        (mark, {}, b'{"id": true, "relevant": true}', 400),
        (mark, {}, b"[" * 8_000 + b"]" * 8_000, 400),
        (mark, {}, b" " * 50_000 + body, 413),
        (mark, {"Content-Type": "application/json; charset=none"}, b"\xff", 400),
        (mark, {"Content-Encoding": "gzip"}, body, 400),
        (server.address.replace("/?", f"/explain?url={'a' * 10_000}&"), {}, None, 400),
    ]:
        with pytest.raises(urllib.error.HTTPError, match=str(status)):
            direct.open(urllib.request.Request(url, data, headers))
    server.signal(signal.SIGINT).wait()
    assert not (folder / FILE_NAME).exists()


@needs_browser
def test_the_browser_gets_the_token_from_a_private_file(folder, watch, tab, tmp_path):
    program, told = tmp_path / "browser", tmp_path / "told"
    program.write_text(f'#!/bin/sh\necho "$@" > {told}.partial; mv {told}.partial {told}\n')
    program.chmod(0o700)
    server = watch(folder, env={"BROWSER": str(program), "HOME": str(tmp_path)})
    wait_until(told.exists)
    given = told.read_text().strip()
    path = Path(given.removeprefix("file://"))
    assert server.address.partition("token=")[2] not in given
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    tab.goto(given)
    expect(tab.locator("#status")).to_contain_text("Stopped")
    server.signal(signal.SIGTERM).wait()
    assert not path.parent.exists()


def test_the_log_keeps_the_mark_that_was_made_last(tmp_path):
    (tmp_path / FILE_NAME).write_text("[" * 100_000 + f'\n{{"url": "{URL}", "relevant": true}}\n{{"url": "torn')
    assert post_marks(tmp_path, {URL: Mark(False, 2_000)}) == {URL: 2_000}
    assert post_marks(tmp_path, {URL: Mark(True, 1_000)}) == {}
    times = [post_marks(tmp_path, {URL: Mark(None)})[URL] for _ in range(2)]
    assert 2_000 < times[0] < times[1] == mark_times(tmp_path)[URL]
