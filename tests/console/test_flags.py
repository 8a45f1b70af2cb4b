import shlex

from focused.__main__ import COMMANDS
from focused.crawler.options import Options
from tests.running import ROOT, read_lines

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
        "--deny": command("crawl", "owls", "--deny", "("),
    }
    for cause, run in runs.items():
        assert cause in run.error
