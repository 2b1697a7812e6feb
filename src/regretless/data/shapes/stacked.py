"""Headers that give each column both a field and an asset, in two rows or as `SPY.Close`."""

import itertools
import re
from typing import Any

from regretless.data.cells.patterns import CURRENCY, Cell
from regretless.data.cells.words import FIELDS, PRICES, word
from regretless.data.shapes.bars import misfit, question
from regretless.data.shapes.wanted import Shape, Wanted
from regretless.data.sources.sheet import Sheet

_FIELD = r"(?P<field>adj(?:usted)?[ ._]?close|adjusted|close|open|high|low|volume|price)"
FIELD_FIRST = re.compile(rf"(?i)\W*(?!price \w){_FIELD}['\", ._|:-]+(?P<asset>.+?)['\")]*")
ASSET_FIRST = re.compile(rf"(?i)[('\"]*(?P<asset>.+?)['\", ._|:-]+{_FIELD}\W*")

Pairs = dict[int, tuple[Any, Any]]  # Each column's field and asset.


def stacked_shape(sheet: Sheet, numeric: list[int], wanted: Wanted) -> Shape | None:
    pairs = _in_levels(sheet, numeric, wanted) if len(sheet.header) > 1 else _in_names(sheet, numeric, wanted)
    chosen: dict[Any, int] = {}
    for name in wanted.names if wanted.column is None else [word(wanted.column)]:
        for j, (field, asset) in pairs.items():
            if word(field) == name and (asset not in chosen or sheet.kinds[chosen[asset]] is Cell.BLANK):
                chosen[asset] = j
    if not chosen:
        if not pairs or wanted.column is not None:
            return None
        fields = ", ".join(dict.fromkeys(str(pairs[j][0]) if j in pairs else sheet.title(j) for j in numeric))
        raise question(sheet, f"there is no telling which of {fields} is the price")
    if "" in chosen and len(sheet.header) == 1:
        return None
    columns = sorted(chosen.values())
    taken = " or ".join(dict.fromkeys(str(pairs[j][0]) for j in columns))
    return Shape(f"bars of each asset, from {taken}", columns, [pairs[j][1] for j in columns])


def _in_levels(sheet: Sheet, numeric: list[int], wanted: Wanted) -> Pairs:
    # A merged cell leaves empty ones to its right.
    filled: Any = (list(itertools.accumulate(row, lambda a, b: a if b == "" else b)) for row in sheet.header)
    levels = [[row[j] for j in numeric] for row in filled]
    known = FIELDS if wanted.column is None else {word(wanted.column)}
    counts = [sum(word(label) in known for label in level) for level in levels]
    fields = levels.pop(counts.index(max(counts)))
    assets = max(levels, key=lambda level: len(set(level) - {""}))
    # Where no field comes twice, the other row may hold units or groups and not assets.
    is_one_asset = len(set(assets)) == 1 and (sheet.stem is None or _is_ticker(assets[0]))
    has_assets = is_one_asset or len(set(fields)) < len(fields)
    has_fields = max(counts) > (len(numeric) / 4 if wanted.column is None else 0)
    return {j: (fields[k], assets[k]) for k, j in enumerate(numeric)} if has_assets and has_fields else {}


def _is_ticker(label: Any) -> bool:
    return str(label) == str(label).upper() and not re.fullmatch(f"{CURRENCY}|", str(label))


def _in_names(sheet: Sheet, numeric: list[int], wanted: Wanted) -> Pairs:
    """`Close Brothers` is a company. Only an asset with a price and another field shows bars."""
    if any(sheet.words[j] in PRICES for j in numeric) or wanted.among(sheet.labels[j] for j in numeric):
        return {}
    pairs = {}
    for j in numeric:
        label = str(sheet.labels[j])
        if parts := FIELD_FIRST.fullmatch(label) or ASSET_FIRST.fullmatch(label):
            pairs[j] = parts["field"], parts["asset"]
    if any(word(asset) in ("bid", "ask") for _, asset in pairs.values()):  # These are all one asset's fields.
        return {j: (sheet.labels[j], "") for j in pairs}
    priced = {asset for field, asset in pairs.values() if word(field) in PRICES}
    if len({pair for pair in pairs.values() if pair[1] in priced}) == len(priced):
        return {}
    lead = min(priced)
    own = {word(field): j for j, (field, asset) in pairs.items() if asset == lead}
    if wanted.column is None and misfit(sheet, own) > 0.5:
        raise question(sheet, "the header is that of bars, and the numbers are not")
    for j in (j for j in numeric if wanted.column is None and (j not in pairs or pairs[j][1] not in priced)):
        if not any(re.search(rf"(^|[\W_]){re.escape(asset)}($|[\W_])", sheet.title(j)) for asset in priced):
            raise question(sheet, f"{sheet.title(j)} is no field of {lead}")
    return pairs
