import importlib

import pytest


def without_a_private_class():
    from scrapy.core.downloader import contextfactory

    from focused.runtime import scrapy_patches

    name = "_ScrapyClientContextFactory"
    kept = vars(contextfactory).pop(name)
    importlib.reload(scrapy_patches)
    setattr(contextfactory, name, kept)


@pytest.mark.parametrize("verifies", ["true", "false"])
def test_a_missing_private_name_costs_its_own_patch_and_not_the_crawl(web, crawl, verifies):
    run = crawl(seeds=web.add_site("a.test", 2), prepare=without_a_private_class, DOWNLOAD_VERIFY_CERTIFICATES=verifies)
    assert len(run.items) == 2
    assert "Going on without the authorities" in (run.folder / "crawl.log").read_text()
