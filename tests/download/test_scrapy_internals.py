def without_a_private_class():
    import scrapy.core.downloader.handlers.http11  # noqa: F401 (it needs the class itself)
    from twisted.internet import _sslverify

    del _sslverify.ClientTLSOptions


def test_a_part_that_scrapy_or_twisted_lacks_is_named_before_any_request(web, start):
    error = start(seeds=web.add_site("a.test", 2), prepare=without_a_private_class).error
    assert "lacks twisted.internet._sslverify.ClientTLSOptions" in error
    assert not web.visits
