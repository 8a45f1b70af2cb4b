"""The features of a page's blocks: what each holds, what it is called, and where it stands.

Each array has a line for each block with text of its own. After any change here, run `fitting.blocks`.
"""

from collections import Counter

import numpy as np

from focused.extraction.blocks import PASSAGE, SENTENCE, Array, Layout
from focused.extraction.boilerplate import Role

_STOPS = tuple('.!?。"”)')


def features_of(layout: Layout) -> Array:
    return np.column_stack(
        [*_own(layout), *_enclosing(layout), *_place(layout), *_by_core(layout), _page(layout)]
    ).astype(np.float32)


def context_of(layout: Layout, scores: Array) -> Array:
    """Return features that sum up the first scores of the blocks near each block, and of those like it."""
    blocks, rows = layout.blocks, layout.blocks.filled
    size = blocks.sizes[rows]
    mass = np.zeros(len(blocks))
    mass[rows] = scores * size
    within, total = blocks.below(mass), mass.sum() + 1
    mean = within / np.maximum(blocks.below(blocks.sizes), 1)
    before = (np.cumsum(mass) - mass)[rows] / total
    near = [np.convolve(values, np.ones(11))[5:-5] for values in (scores * size, size)]
    smallest = np.flatnonzero(within >= 0.8 * within[0])[-1]
    return np.column_stack(
        [
            scores,
            *(_shifted(scores, step) for step in (-2, -1, 1, 2)),
            near[0] / near[1],
            *(values[level] for level in layout.levels for values in (mean, within / total)),
            _mean_by(layout, layout.paths, scores),
            _mean_by(layout, layout.kinds, scores),
            np.sqrt(np.maximum(before, 0)),
            np.sqrt(np.maximum(1 - before - mass[rows] / total, 0)),
            (rows >= smallest) & (rows < blocks.ends[smallest]),
            np.full(len(rows), (scores * mass[rows]).sum() / total),
        ]
    ).astype(np.float32)


def _own(layout: Layout) -> list[Array]:
    blocks, rows = layout.blocks, layout.blocks.filled
    size, texts = blocks.sizes[rows], [blocks.texts[row] for row in rows.tolist()]
    counts, first = Counter(texts), dict(zip(reversed(texts), reversed(range(len(texts))), strict=True))
    wording = np.array(
        [
            (
                text.endswith(_STOPS),
                text.endswith(("...", "…", "…]")),
                text.endswith((":", "?")),
                text[0].isdigit() or text[-1].isdigit(),
                text.isupper(),
                text.istitle(),
                len(text) > 10 and text in layout.title,
                first[text] < place,
                first[text] < place and len(text) > SENTENCE,
                counts[text] - 1,
                text.count(",", 0, PASSAGE),
                text.count(". ", 0, PASSAGE),
            )
            for place, text in enumerate(texts)
        ],
        dtype=float,
    )
    is_heading = (layout.tag("h1") + layout.tag("h2") + layout.tag("h3"))[rows]
    brief = np.column_stack([np.log(size), layout.linked[rows] / size, wording[:, 0], is_heading])
    paths = layout.paths[rows]
    alike, amount = np.bincount(paths)[paths], np.bincount(paths, size)[paths]
    return [
        brief,
        *(_shifted(brief, step) for step in (-2, -1, 1, 2)),
        np.log1p(wording[:, 1:]),
        np.log1p(layout.links[rows]),
        layout.prose[rows] > 0,
        blocks.within(layout.tag("blockquote"))[rows] & blocks.within(layout.cue("post"))[rows],
        layout.tags[rows, :2],
        np.log(alike),
        np.log(amount / alike),
        np.bincount(paths, layout.linked[rows])[paths] / amount,
        np.bincount(paths, layout.prose[rows])[paths] / (layout.prose.sum() + 1),
    ]


def _enclosing(layout: Layout) -> list[Array]:
    blocks, rows = layout.blocks, layout.blocks.filled
    size, linked, count = map(blocks.below, (blocks.sizes, layout.linked, np.sign(blocks.sizes)))
    size, count = np.maximum(size, 1), np.maximum(count, 1)
    times, images = blocks.below(blocks.count("time")), blocks.below(layout.images)
    trusted = blocks.below(layout.trusted) / (layout.trusted.sum() + 1)
    alike = np.bincount(layout.paths)[layout.paths]
    described = np.column_stack(
        [
            np.log(count),
            np.log(size / count),
            linked / size,
            blocks.below(layout.prose) / size,
            trusted,
            np.log(alike),
            np.minimum(images / count, 1),
            times > 0,
            blocks.below(layout.tag("h1")) > 0,
        ]
    )
    # A name on an element that holds most of the page says something else than one on a small part of it.
    share = layout.share[:, None]
    marks = np.column_stack([layout.parts, layout.tags[:, 2:-1], layout.cues])
    wide = np.column_stack([layout.parts, layout.tag("article"), layout.tag("main"), layout.tag("form")])
    return [
        *(described[level] for level in layout.levels),
        np.minimum(blocks.above(np.hstack([marks * (1 - share), wide * share], dtype=np.float32))[rows], 1),
    ]


def _place(layout: Layout) -> list[Array]:
    blocks, rows = layout.blocks, layout.blocks.filled
    trusted = layout.trusted / (layout.trusted.sum() + 1)
    before = np.cumsum(trusted) - trusted
    found = [before[rows], (1 - before - trusted)[rows], (layout.held / (layout.held.max() + 1))[blocks.parents[rows]]]
    for row in (layout.core, layout.headline):
        line = np.flatnonzero(blocks.around(row))
        common = line[blocks.above(blocks.around(row).astype(float)).astype(int)[rows] - 1]
        found += [
            common == row,
            rows < row,
            blocks.below(trusted)[common],
            blocks.below(blocks.sizes)[common] / blocks.sizes.sum(),
            abs(before[rows] - before[row]),
            (common <= layout.core) & (blocks.ends[common] > layout.core) & (common > line[0]),
        ]
    return found


def _by_core(layout: Layout) -> list[Array]:
    """Return the features of the fork at which the way to a block leaves the way to the core."""
    blocks, rows = layout.blocks, layout.blocks.filled
    on_line = blocks.around(layout.core)
    line = np.append(np.flatnonzero(on_line), layout.core)
    depth = blocks.above(on_line.astype(float)).astype(int)[rows]
    prose = blocks.below(layout.prose * ~layout.is_boilerplate)
    have, is_within = prose[line[depth]] + 1, line[depth - 1] == layout.core
    beside = prose[line[depth - 1]] / have - 1
    is_whole = blocks.below(layout.tag("h1"))[line[depth]] > 0
    is_fork = on_line[blocks.parents] & ~on_line
    branch = blocks.above(is_fork * np.arange(len(blocks))).astype(int)[rows]
    is_twin = blocks.above(1.0 * (layout.paths == layout.paths[layout.core]))[rows] > 0
    is_clean = ~layout.is_boilerplate[rows]
    is_continued = np.zeros(len(line) + 1, dtype=bool)
    is_continued[depth] = beside > np.where(is_whole, 1.5, 0.5)
    return [
        ~is_clean,
        ~is_clean * layout.share[layout.core],
        is_twin,
        is_twin & is_clean & (layout.prose[rows] > 0),
        is_twin & (layout.linked[rows] > 0.7 * blocks.sizes[rows]),
        is_clean & ~is_within & is_continued[depth],
        is_whole & ~is_twin,
        is_whole & ~is_twin & (have > 900),
        ~is_twin * np.log(have),
        ~is_twin * np.log1p(beside.clip(0, 5)),
        ~is_twin & (rows > layout.core),
        layout.paths[branch] == layout.paths[line[depth]],
        blocks.below(layout.linked)[branch] / np.maximum(blocks.below(blocks.sizes)[branch], 1),
        layout.is_reply[rows],
        ~is_clean * np.log(prose[0] + 100),
    ]


def _page(layout: Layout) -> Array:
    blocks, prose = layout.blocks, layout.prose.sum() + 1
    facts = [
        np.log(prose + 300),
        prose / (blocks.sizes.sum() + 1),
        layout.held.max() / (layout.trusted.sum() + 1),
        np.log(blocks.below(layout.prose)[layout.core] + 100),
        layout.prose[blocks.above(layout.part(Role.COMMENTS)) > 0].sum() / prose,
        np.log(min((layout.paths == layout.paths[layout.core]).sum(), 10)),
        "article" in layout.declared_type,
        "product" in layout.declared_type,
    ]
    return np.tile(facts, (len(blocks.filled), 1))


def _mean_by(layout: Layout, groups: Array, scores: Array) -> Array:
    """Return for each block the mean score of the text in its group."""
    groups, size = groups[layout.blocks.filled], layout.blocks.sizes[layout.blocks.filled]
    return np.bincount(groups, scores * size)[groups] / np.bincount(groups, size)[groups]


def _shifted(values: Array, step: int) -> Array:
    """Return for each line the one so many lines on, or zeros past an end."""
    padding = np.zeros((abs(step), *values.shape[1:]))
    return np.concatenate([values, padding])[step:] if step > 0 else np.concatenate([padding, values])[:step]
