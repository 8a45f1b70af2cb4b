"""Signals between this project's components."""

page_judged = object()  # page: a downloaded Page, with its verdict of the moment
marks_taken = object()  # all pages have been judged again in the light of new marks
notice = object()  # line: something that the user should know now
downloads_unwanted = object()  # only, optional: stop waiting for this request, or for all
question = object()  # text, answers: a receiver may return the index of the one that the user chose
