import shlex

import pytest

from focused.__main__ import COMMANDS
from focused.base.errors import ArgumentError
from focused.console.flags import arguments_in
from focused.crawler.options import Options
from tests.running import ROOT, read_lines
from tests.web import link, page, prose

QUICK = ("-s", "DOWNLOAD_DELAY=0", "-s", "FOCUSED_EMBEDDINGS=static")


def test_the_help_lists_our_commands_and_every_argument(command):
    overall, of_crawl = command("--help"), command("crawl", "--help")
    assert {path.stem for path in (ROOT / "focused/commands").glob("[!_]*.py")} == set(COMMANDS)
    assert all(f"  {name} " in overall.wait().printed for name in COMMANDS)
    assert "scrapy" not in overall.printed
    assert all(f"--{name.replace('_', '-')} " in of_crawl.wait().printed for name in Options.model_fields)


def test_flags_run_a_crawl_and_its_hints_are_commands_that_work(web, command, tmp_path):
    seed = web.add_site("a.test", 9)[0]
    words = ("--max-pages", 9, "--no-prune", "birds", "--seeds", seed, "--max-pages=3", "--folder", "my birds")
    said = command("crawl", *words, *QUICK).wait().said
    assert len(read_lines(tmp_path / "my birds/pages.jsonl")) == 3
    assert all(part in said for part in ("pages.jsonl", "markdown/", "--max-pages ", "--folder 'my birds'"))
    export = next(line for line in said.splitlines() if "focused export" in line)
    command(*shlex.split(export.partition("focused ")[2])).wait()
    assert len(read_lines(tmp_path / "corpus.jsonl")) == 3

    refusal = command("crawl", "owls and eagles", "--folder", "my birds", *QUICK).error
    assert "of 3 pages" in command(*shlex.split(refusal.partition(": focused ")[2])).wait().said


def test_mistakes_in_the_command_line_get_one_line(command):
    runs = {
        "'owls' and 'tax'": command("crawl", "owls", "-a", "topic=tax"),
        "'African' and 'birds'": command("crawl", "African", "birds"),
        "'a' and 'b'": command("filter", "--topic", "a", "--topic", "b", "in.jsonl", "-O", "out.jsonl"),
        "Did you mean --max-pages?": command("crawl", "owls", "--max_pages", "5"),
        "Did you mean --folder?": command("crawl", "owls", "--foldr", "x"),
        "with a capital": command("export", "birds", "-o", "x.jsonl"),
        "'a.csv' and 'b.csv'": command("export", "birds", "-O", "a.csv", "-O", "b.csv"),
        "--deny": command("crawl", "owls", "--deny", "("),
    }
    for cause, run in runs.items():
        assert cause in run.error


def test_repeated_flags_all_hold_in_a_crawl_and_a_resume_names_a_lifted_deny(web, command, tmp_path):
    paths = ("private/1", "logout/", "birds")
    web["http://a.test/*"] = lambda visit: page("birds", visit.url, *(link(f"/{p}", "birds", "birds") for p in paths))
    (tmp_path / "seeds.txt").write_text("http://a.test/second")
    (tmp_path / "own.md").write_text(prose("birds", 0))
    (tmp_path / "more.md").write_text(prose("birds", 1))
    words = ["--deny", "/private/", "-a", "deny=/logout/", "--seeds", "http://a.test/first", "--seeds", "seeds.txt"]
    words += ["--examples", "own.md", "--examples", "more.md", "--examples", "http://a.test/third"]
    assert "Read 2 examples" in command("crawl", "birds", *words, "--folder", "job", *QUICK).wait().said
    assert sorted(web.fetched) == [f"http://a.test/{name}" for name in ("birds", "first", "second", "third")]
    said = command("crawl", "--folder", "job", "--deny", "/logout/", *QUICK).wait().said
    assert ("--deny /private/ no longer holds" in said, "/logout/ no longer" in said) == (True, False)


def test_repeated_lists_add_up_and_two_files_are_refused():
    pairs = [
        "topic=birds",
        "exclude=owl, hen",
        "exclude=duck",
        "allow=a{1,2}",
        "allow=b",
        "languages=en",
        "languages=de",
    ]
    options = Options.parse(arguments_in(pairs, Options.model_fields))
    assert (options.exclude, options.allow, options.languages) == (
        ("owl", "hen", "duck"),
        ("a{1,2}", "b"),
        ("en", "de"),
    )
    with pytest.raises(ArgumentError, match=r"feedback takes one value, and was given 'a\.csv' and 'b\.csv'"):
        arguments_in(["feedback=a.csv", "feedback=b.csv"], Options.model_fields)
