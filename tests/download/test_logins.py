"""One rule for what is a login, in a crawl and in the add-on."""

import json

import pytest
from scrapy import Request, Spider

from focused.addon.requests import payload_of
from focused.download.logins import has_login

URL = "http://a.test/"


@pytest.mark.parametrize(
    "asked",
    [
        Request(URL, headers={"X-Api-Key": "1"}),
        Request(URL, headers={"x-session": "1"}),
        Request(URL, headers={"Cookie": "a=1"}),
        Request(URL, cookies={"a": "1"}),
        Request(URL, meta={"http_user": "ann"}),
        Request("http://ann:secret@a.test/"),
    ],
)
def test_a_login_of_any_kind_is_one_and_the_add_on_does_not_store_it(asked):
    assert has_login(asked)
    assert payload_of(asked, Spider("a")) is None


def test_a_browsers_headers_are_no_login():
    asked = Request(URL, headers={"accept": "*/*", "DNT": "1", "Referer": URL, "Sec-Fetch-Mode": "navigate"})
    assert not has_login(asked)
    assert json.loads(payload_of(asked, Spider("a")))["headers"]["Referer"] == [URL]


def test_a_proxys_password_is_no_login_to_the_site_and_is_not_stored():
    asked = Request(URL, headers={"Proxy-Authorization": "Basic YTpi"})
    assert (has_login(asked), payload_of(asked, Spider("a"))) == (False, None)
