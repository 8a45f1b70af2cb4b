"""Signals between this project's components."""

page_judged = object()  # page: a downloaded Page, with its verdict of the moment
notice = object()  # line: something that the user should know now
downloads_unwanted = object()  # older_than, optional: stop waiting for downloads that began more seconds ago than this
