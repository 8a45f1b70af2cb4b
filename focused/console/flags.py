"""Every `-a` argument as an ordinary flag, made from the definition of the options."""

import argparse
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args, get_origin

from focused.base.errors import ArgumentError, complain
from focused.base.spelling import Spelling, option, set_spelling

_OWN_FLAGS = {"folder", "max_files", "field", "port", "no_browser", "labels"}  # of commands, and no arguments
_PLACEHOLDERS = {int: "N", float: "NUMBER", Path: "PATH", date: "DATE"}
_SWITCH_VALUES = frozenset("true false yes no on off t f y n 1 0 auto".split())


class _Argument(argparse.Action):
    """Adds to the arguments of `-a`, so that both forms can be mixed. Its `const` is the name."""

    def __call__(self, parser: Any, namespace: argparse.Namespace, value: Any, flag: str | None = None) -> None:
        if self.nargs == 0:
            value = "false"
        elif self.nargs == "?" and value is self.const:
            value = "true"
        elif self.nargs == "?" and value.lower() not in _SWITCH_VALUES:
            namespace.words = [*namespace.words, value]  # a topic or a file follows
            value = "true"
        namespace.spargs = [*namespace.spargs, f"{self.const}={value}"]


class _Pair(argparse.Action):
    def __call__(self, parser: Any, namespace: argparse.Namespace, value: Any, flag: str | None = None) -> None:
        namespace.spargs = [*namespace.spargs, value]
        set_spelling(Spelling.SCRAPY)  # this user knows the arguments by these names


class Once(argparse.Action):
    """Stores a flag's value, and refuses a second one that differs."""

    def __call__(self, parser: Any, namespace: argparse.Namespace, value: Any, flag: str | None = None) -> None:
        if (earlier := getattr(namespace, self.dest)) not in (None, value):
            parser.exit(complain(_given_twice(str(flag), earlier, value)))
        setattr(namespace, self.dest, value)


def _given_twice(flag: str, first: str, second: str) -> ArgumentError:
    return ArgumentError(f"{flag} takes one value, and was given {first!r} and {second!r}: give one.")


def add_flags(parser: argparse.ArgumentParser, fields: Mapping[str, Any]) -> None:
    """Add a flag for each pydantic field. `spargs` gets the pairs given, and `words` what a switch passes over."""
    parser.set_defaults(spargs=[], words=[], option_names=set(fields))
    parser.add_argument("-a", dest="spargs", action=_Pair, metavar="NAME=VALUE", help="any option, as in Scrapy")
    groups: dict[str, Any] = {}
    for name, field in fields.items():
        title, flag = field.title or "What to write", name.replace("_", "-")
        group = groups[title] = groups.get(title) or parser.add_argument_group(title)
        is_switch = bool in (field.annotation, *get_args(field.annotation))
        has_default = not field.is_required() and field.default not in (None, (), False)
        described = field.description + (f" (default: {str(field.default).lower()})" if has_default else "")
        shared: dict[str, Any] = {"action": _Argument, "dest": argparse.SUPPRESS, "const": name}
        metavar = "true|false" if is_switch else _placeholder(name, field.annotation)
        group.add_argument(f"--{flag}", nargs="?" if is_switch else None, metavar=metavar, help=described, **shared)
        if is_switch:
            group.add_argument(f"--no-{flag}", nargs=0, help=argparse.SUPPRESS, **shared)
    parser._action_groups.sort(key=lambda group: group.title == "Global Options")  # Scrapy's go last


def _kinds_in(annotation: Any) -> list[Any]:
    """Return a type, and all that it is made of."""
    kinds = [annotation]
    for kind in kinds:
        kinds += get_args(kind)
    return kinds


def _placeholder(name: str, annotation: Any) -> str:
    kinds = _kinds_in(annotation)
    if name == "contact":
        return "ADDRESS"
    if choices := [kind for kind in kinds if isinstance(kind, str)]:
        return "|".join(choices)
    return next((word for kind, word in _PLACEHOLDERS.items() if kind in kinds), name.rpartition("_")[2].upper())


def arguments_in(pairs: Iterable[str], fields: Mapping[str, Any], topics: Sequence[str] = ()) -> dict[str, Any]:
    """Return the arguments by name, given pydantic's fields for them. Two different topics are an error."""
    given: dict[str, list[str]] = {}
    for pair in pairs:
        name, has_value, value = pair.partition("=")
        if not has_value:
            raise ArgumentError(f"-a {pair} has no value: write -a NAME=VALUE.")
        given.setdefault(name, []).append(value)
    topics = [*topics, *given.pop("topic", ())]
    arguments = {name: _combined(name, values, fields.get(name)) for name, values in given.items()}
    first, *others = {" ".join(topic.split()).casefold(): topic for topic in topics}.values() or [None]
    if others:
        raise ArgumentError(
            f"Two topics were given, {first!r} and {others[0]!r}: give one, in quotes if it has several words."
        )
    return arguments if first is None else arguments | {"topic": first}


def _combined(name: str, values: list[str], field: Any) -> str | list[str]:
    """Return one argument's values as one: lists add up, two files are an error, and otherwise the last counts."""
    first, *others = distinct = list(dict.fromkeys(values))
    if not others or field is None:
        return values[-1]
    from focused.crawler.options import COMMA_SEPARATED

    kinds = _kinds_in(field.annotation)
    if COMMA_SEPARATED in field.metadata:
        return ",".join(distinct)
    if any(get_origin(kind) is tuple for kind in kinds):
        return distinct
    if Path in kinds:
        raise _given_twice(option(name), first, others[0])
    return values[-1]


def unknown_flag(word: str, opts: argparse.Namespace) -> ArgumentError:
    if word == "-o" and "target" in opts:
        return ArgumentError("Unknown option -o. Name the output with a capital: -O.")
    name = word.lstrip("-").partition("=")[0].replace("-", "_")
    close = get_close_matches(name, getattr(opts, "option_names", set()) | (vars(opts).keys() & _OWN_FLAGS), 1)
    advice = f"Did you mean --{close[0].replace('_', '-')}?" if close else "--help lists them."
    return ArgumentError(f"Unknown option {word.partition('=')[0]}. {advice}")
