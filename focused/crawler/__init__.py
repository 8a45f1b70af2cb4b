"""One crawl, with no Scrapy in it. A live crawl and a replay both drive this code."""
