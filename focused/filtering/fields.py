"""How our fields join a row's own."""

from typing import Any

_VERDICT = ("relevant", "relevance")


def set_aside(row: dict[str, Any], name: str) -> None:
    """Rename the row's own field of that name, if it has one, to `source_NAME`."""
    if name in row:
        aside = name
        while aside in row:
            aside = f"source_{aside}"
        row[aside] = row.pop(name)


def joined(own: dict[str, Any], added: dict[str, Any]) -> dict[str, Any]:
    """The row's own fields win, but an earlier verdict moves aside for ours, and the lists of cuts are joined."""
    row = dict(own)
    for name in _VERDICT:
        set_aside(row, name)
    if isinstance(earlier := row.get("cut"), list | None) and all(isinstance(name, str) for name in earlier or ()):
        row.pop("cut", None)
        added = added | {"cut": list(dict.fromkeys([*(earlier or ()), *added["cut"]]))}
    set_aside(row, "cut")  # if it is still there, it means something else
    known = {name.strip().lower() for name in row}  # many tables take Text and text for one column
    return row | {name: value for name, value in added.items() if name not in known or name in (*_VERDICT, "cut")}
