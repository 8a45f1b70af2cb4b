"""Exporting again to a folder."""

import pandas as pd

import focused
from tests.corpus.test_export import write_rows
from tests.web import prose


def export(tmp_path, count, language="en"):
    rows = [{"url": f"http://a.test/{n}", "text": prose("birds", n, 30), "language": language} for n in range(count)]
    focused.export(write_rows(tmp_path / "in.jsonl", *rows), tmp_path / "corpus")
    return tmp_path / "corpus"


def test_datasets_does_not_load_the_earlier_export_from_its_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    import datasets

    for count in (163, 8):
        folder = export(tmp_path, count)
        assert len(datasets.load_dataset(str(folder), cache_dir=str(tmp_path / "cache"))["train"]) == count


def test_the_users_words_stay_in_the_card_and_its_figures_are_renewed(tmp_path):
    def edited(text):
        text = text.replace("configs:", "# for the hub\nlicense: other\nconfigs:")
        text = text.replace("## Sites\n", "Checked in Köln.\n\n## Sites\n\nWe asked each of them.\n")
        text = text.replace("nothing |\n", "nothing |\n| Contact | Ann |\n")
        return text + "\n## Citation\n\n| Value | Pages |\n|---|---|\n| Ours | 1 |\n"

    (tmp_path / "fresh").mkdir()
    fresh = (export(tmp_path / "fresh", 2, "de") / "README.md").read_text()
    card = export(tmp_path, 3) / "README.md"
    card.write_text(edited(card.read_text()), newline="\r\n")
    export(tmp_path, 2, "de")
    assert card.read_text() == edited(fresh)
    assert all(part in fresh for part in ("language: ['de']", "| Pages | 2 |", "| a.test | 2 |", "| de | 2 |"))


def test_a_card_with_no_digest_is_given_one(tmp_path):
    card = export(tmp_path, 3) / "README.md"
    whole = card.read_text()
    card.write_text("".join(line for line in whole.splitlines(keepends=True) if "SHA-256" not in line))
    export(tmp_path, 3)
    assert "SHA-256" in card.read_text() == whole


def test_permissions_and_hidden_files_stay(tmp_path):
    folder = export(tmp_path, 3)
    modes = {"": 0o700, "README.md": 0o600, "data": 0o750, "data/train-00000.parquet": 0o640}
    hidden = [folder / name for name in (".DS_Store", "data/.DS_Store", ".git/HEAD")]
    for path in hidden:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    for name, mode in modes.items():
        (folder / name).chmod(mode)
    export(tmp_path, 2)
    assert {name: (folder / name).stat().st_mode & 0o777 for name in modes} == modes
    assert [path.read_text() for path in hidden] == ["mine"] * 3
    assert len(pd.read_parquet(folder / "data")) == 2
    assert sorted(path.name for path in tmp_path.iterdir()) == ["corpus", "in.jsonl"]
