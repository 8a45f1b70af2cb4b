"""Accordions, tabs and <details>, laid out as if all were open: each title, and then its panel."""

import re
from collections import Counter

from selectolax.lexbor import LexborHTMLParser, LexborNode

from focused.extraction.nodes import beside, element, names_of, replace, select

LONGEST_TITLE = 400
FEW = 10  # controls; among more, it saves time to pass over those of menus

_CONTROLS = "button, summary, legend, label, [aria-controls], a[data-toggle], a[data-bs-toggle]"
_HEADINGS = frozenset("h1 h2 h3 h4 h5 h6 dt".split())
_TARGETS = ("aria-controls", "data-bs-target", "data-target", "href")
_FOLDING = re.compile(r"accordion|collaps|faq|question|spoiler|disclos|(?<![a-z])tab(?:s|bed|links?)?(?![a-z])", re.I)
_COMMAND = re.compile(  # what a button does, and not what its panel is about
    r"\W*(?:(?:show|hide|read|see|view|load|expand|collapse|toggle|open|close|copy|share|more|less|menu|search|reply)"
    r"(?: (?:more|less|all|full|this|to|sub ?menu|menu|nav\w*|\d+)\b[^?]{0,25})?\W*)?",
    re.IGNORECASE,
)


def open_panels(tree: LexborHTMLParser) -> None:
    by_id: dict[str | None, LexborNode] = {}
    holds_text: dict[int, bool] = {}  # many controls may name one panel

    def named_panel(given: dict[str, str | None]) -> LexborNode | None:
        name = next(filter(None, map(given.get, _TARGETS)), None)
        if name and not by_id:
            by_id.update((node.id, node) for node in reversed(tree.css("div[id], section[id], dd[id], p[id]")))
        return by_id.get(name.removeprefix("#")) if name else None

    controls = select(tree, _CONTROLS)
    menus = tree.css("nav, footer") if len(controls) > FEW else []
    in_menus = {node.mem_id for menu in menus for node in menu.css("button:not([role=tab]), label")}
    tabs = Counter(node.attrs.get("aria-controls") for node in controls if node.attrs.get("role") == "tab")
    for control in reversed(controls):
        given, parent = control.attributes, control.parent
        if parent is None or control.mem_id in in_menus or given.get("aria-haspopup") not in (None, "false"):
            continue
        if control.tag in ("summary", "legend"):  # each is a line of its own
            control.insert_after(tree.create_node("div"))
            continue
        is_tab = given.get("role") == "tab" or _toggled(control) in ("tab", "pill")
        if is_tab and (name := given.get("aria-controls")) and tabs[name] > 1:  # they filter one panel
            continue
        is_heading = parent.tag in _HEADINGS or parent.attributes.get("role") == "heading"
        title = " ".join(control.text(separator=" ").split())
        if not title or len(title) > LONGEST_TITLE:
            continue
        is_heading = is_heading and parent.text(strip=True) == control.text(strip=True)
        if not is_heading and (_COMMAND.fullmatch(title) or not (is_tab or _may_fold(control, parent, title))):
            continue
        panel = named_panel(given)
        if is_tab and panel is not None and panel.first_child is not None and control.tag in ("button", "a", "li"):
            _show(panel)
            heading = tree.create_node("p")
            heading.insert_child(title)
            panel.first_child.insert_before(heading)
            control.decompose(recursive=False)
            continue
        panel = panel or beside(control, after=True) or beside(parent, after=True)
        if panel is not None and panel.mem_id not in holds_text:
            holds_text[panel.mem_id] = _is_text(panel)
        is_text = panel is not None and holds_text[panel.mem_id]
        if panel is not None and is_text:
            _show(panel)
        if control.tag not in ("button", "label"):
            continue
        if is_heading:
            control.unwrap()
        elif is_text or is_tab or (control.tag == "label" and _FOLDING.search(names_of(parent))):
            has_heading = control.css_first("h2, h3, h4, h5, h6") is not None
            replace(control, control.inner_html or "" if has_heading else element("p", title))


def _toggled(control: LexborNode) -> str | None:
    """Return the kind of thing that it opens, in Bootstrap's terms."""
    return control.attrs.get("data-toggle") or control.attrs.get("data-bs-toggle")


def _may_fold(control: LexborNode, parent: LexborNode, title: str) -> bool:
    given = control.attributes
    if _FOLDING.search(f"{names_of(control)} {names_of(parent)} {_toggled(control)}"):
        return True
    if control.tag == "label":  # of a check box that style sheets use as a switch
        switch, panel = beside(control, after=False), beside(control, after=True)
        return bool(switch and panel and switch.tag == "input" and panel.tag in ("div", "section", "article"))
    return "aria-expanded" in given or "aria-controls" in given or title.endswith(("?", "？"))


def _is_text(panel: LexborNode) -> bool:
    """Buttons also open menus, forms and dialogs."""
    if panel.tag in ("button", "label", "nav") or panel.css_first("input, button, nav, [role=dialog], [role=menu]"):
        return panel.css_first("p, pre") is not None and panel.css_first("input, nav, [role=dialog]") is None
    return 2 * sum(len(link.text(strip=True)) for link in panel.css("a")) < len(panel.text(strip=True))


def _show(panel: LexborNode) -> None:
    for name in ("hidden", "style"):
        if name in panel.attributes:
            del panel.attrs[name]
