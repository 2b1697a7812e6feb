"""A broker's statement: positions in sections and lots, among cash, totals and other tables."""

import itertools
import re

import numpy as np
import pandas as pd
import pyarrow as pa

from regretless.core.errors import InputError
from regretless.core.state import Floats
from regretless.data.cells import words
from regretless.data.cells.patterns import CURRENCY, Cell, cell_kind, trim
from regretless.data.sources.grid import Grid
from regretless.data.sources.sheet import Sheet

AMOUNTS = frozenset({*words.AMOUNTS, *words.VALUES})
TRADES = re.compile("^(date)?(time)?$(?<=.)|trade|action|settle")
TOTAL = re.compile(r"(?i)^(sub.?)?total|\b(sub)?totals?:?$|^(sum|summary)$")
OTHER = re.compile(r"(?i)(\w+ )?(trades|transactions|orders|activity|history|watch ?list)|closed positions")
ACCOUNT = re.compile(r"(?i)account|\bira\b|\d{3}")
WHEN = re.compile(r"(?i)\b(as of|on|at)\b.*|\d+[-/.]\d\d?[-/.]\d+|\b(19|20)\d\d\b")
AS_OF = re.compile("(asof|report|business|valuation|position|snapshot|statement)(date)?")
OPENED = re.compile("acqui|open|purchase|bought|buy|lot|entry|add|trade|exec|fill|settle|since|period|origin")
DERIVATIVE = re.compile("(?i)opt(ions?)?|fop|calls?|puts?|war(rants?)?")
SHORT = re.compile(r"(?i)shorts?( positions| stocks)?$")
CASH = re.compile(rf"(?i:\bcash\b|money market)|^{CURRENCY}$")


def cut_positions(grid: Grid, known: set[str]) -> Sheet | None:
    """Return the rows under every header like that of the table of positions, if there is one."""
    rows = grid.rows(range(len(grid)))
    held = {i for i, row in enumerate(rows) if known.intersection(map(words.fold, row))}
    texts = (i for i, row in enumerate(rows) if {*map(cell_kind, row)} <= {Cell.TEXT, Cell.BLANK})
    names = {i: {*map(words.word, rows[i])} for i in texts if i not in held and len(rows[i]) > 1}
    headers = [i for i in names if names[i] & {*words.SYMBOLS, *words.TIMES, *AMOUNTS}]
    spans = {i: range(i + 1, end) for i, end in itertools.pairwise([*headers, len(rows)])}
    tables = [i for i in headers if names[i] & AMOUNTS and held.intersection(spans[i])]
    titles = {i: "".join([row[0] for row in rows[max(0, i - 2) : i] if len(row) == 1][-1:]) for i in headers}
    others = {i for i in headers if any(map(TRADES.search, names[i])) or OTHER.fullmatch(titles[i])}
    tables = [i for i in tables if i not in others] or tables[:1]
    if not tables:
        return None
    header, seen, accounts = rows[tables[0]], set[str](), [WHEN.sub("", titles[i]) for i in tables]
    for i, account in zip(tables, accounts, strict=True):
        own = known & {words.fold(cell) for k in spans[i] for cell in rows[k]}
        is_account = any(map(ACCOUNT.search, [*header, account * (accounts.count(account) == 1)]))
        if rows[i] != header or (own & seen and not is_account):  # It may be a copy, or another day's.
            cure = ', or if it is another account, title it so: "Account 2"' * (rows[i] == header)
            raise InputError(f"{grid.name}, row {i + 1}: a second table starts. Keep one{cure}")
        seen |= own
    alike = [i for i in headers if i in tables or (rows[i] == header and i not in others)]
    counts = {k: len(grid.ragged.get(k, grid.columns)) for i in alike for k in spans[i]}
    chosen = [k for k in counts if k in held or (rows[k] and 2 * counts[k] > len(header))]
    for k in (k for k in chosen if k in held and not len(rows[k]) <= len(header) <= counts[k]):
        raise InputError(f"{grid.name}, row {k + 1}: {len(header)} cells are expected, not {counts[k]}")
    shorts = [i for i, row in enumerate(rows) if len(row) == 1 and SHORT.match(row[0])]
    for k in [k for k in chosen if k in held and shorts and k > shorts[0]][:1]:
        if any(x[:1].isdigit() for j, x in enumerate(rows[k]) if words.word(header[j]) in words.AMOUNTS):
            raise InputError(f"{grid.name}, row {k + 1}: it is listed as short; give it a minus sign")
    columns = list(itertools.zip_longest(header, *(rows[k] for k in chosen)))[: len(header)]
    cells = [pa.array([cell or None for cell in column[1:]], pa.string()) for column in columns]
    return Sheet(grid.name, [header], cells, np.add(chosen, 1), separator=grid.separator)


def is_history(sheet: Sheet, key: int) -> bool:
    """Tell a history, with an asset's position at several times, from lots with the dates they were opened."""
    labels = trim(sheet.columns[key]).to_pylist()
    for j, name in enumerate(sheet.words):
        is_as_of = name == "step" or AS_OF.fullmatch(name)
        is_coded = sheet.kinds[j] is Cell.NUMBER and (is_as_of or words.names_time(name))
        is_opening = name not in words.TIMES and OPENED.search(name)
        if j == key or is_opening or not (is_coded or sheet.kinds[j] is Cell.DATE):
            continue
        pairs = {pair for pair in zip(labels, trim(sheet.columns[j]).to_pylist(), strict=True) if all(pair)}
        if len(pairs) > len(dict(pairs)):  # Some asset has two times.
            is_only_date = Cell.DATE not in sheet.kinds[:j] + sheet.kinds[j + 1 :]
            if (j < key and name in (*words.TIMES, "")) or (is_as_of and is_only_date):
                return True
            cure = "For a history put it first and call it date, else drop it"
            raise sheet.fault(0, j, f"may date a history or lots. {cure}")
    return False


def owners(sheet: Sheet, key: int, known: set[str], counts_cash: bool) -> dict[int, str]:
    """Return the asset of each row that is a position, by the row's place. Cash may count as one."""
    columns = [trim(column).to_pylist() for column in sheet.columns]
    labels, rows = columns.pop(key), list(zip(*columns, strict=True))
    names = sheet.words[:key] + sheet.words[key + 1 :]
    sums = {i for i, row in enumerate(rows) if {"Summary", "Total", "Subtotal"}.intersection(row)}
    found, summed = {}, {labels[i] for i in sums}
    for i, (label, row) in enumerate(zip(labels, rows or [()] * len(labels), strict=True)):
        numbers = {n: cell for n, cell in zip(names, row, strict=True) if cell_kind(cell) is Cell.NUMBER}
        is_empty = numbers.keys().isdisjoint({*names} & {*words.AMOUNTS} or names)
        is_par = any(re.fullmatch(r"\D?1([.,]0*)?", numbers.get(n, "")) for n in ("price", "last", "share"))
        said = row if cell_kind(label) is Cell.BLANK else [label]
        if words.fold(label) in known:
            if i in sums or label not in summed:  # An asset's own total stands for its lots.
                found[i] = label
        elif any(map(TOTAL.search, said)):
            continue
        elif is_par or any(map(CASH.search, [label, *row] if is_empty else said)):
            found |= {i: "cash"} if counts_cash and numbers else {}
        elif not is_empty:
            found[i] = label
    return found


def add_lots(sheet: Sheet, labels: list[str], numbers: Floats, fold: bool) -> tuple[list[str], Floats]:
    """Return each asset and the sum of its rows. `fold` says that letter case tells no assets apart."""
    spellings = {words.fold(label): label for label in labels} if fold else {}
    assets = [spellings.get(words.fold(label), label) for label in labels]
    lots = pd.Series(numbers).groupby(assets)
    _refuse_derivatives(sheet, assets)
    # One lot may equal the rest by chance. One that also looks unlike them, as with no date, may be their total.
    for i in np.flatnonzero(np.isclose(lots.transform("sum"), 2 * numbers) & (numbers != 0)).tolist():
        for column in sheet.columns:
            kinds = {k: cell_kind(str(column[k]).strip()) for k in lots.indices[assets[i]]}
            if list(kinds.values()).count(kinds[i]) == 1:
                doubt = f"this may be a lot of {labels[i]}, or the total of its lots. If the total, drop it"
                raise InputError(f"{sheet.name}, row {sheet.rows[i]}: {doubt}")
    return list(lots.sum().index), lots.sum().to_numpy()


def _refuse_derivatives(sheet: Sheet, assets: list[str]) -> None:
    """Some brokers list an option under its stock's symbol."""
    for j, name in enumerate(sheet.words):
        cells = trim(sheet.columns[j]).to_pylist()
        marked = [bool(re.search("[1-9]", x) if name == "strike" else DERIVATIVE.fullmatch(x)) for x in cells]
        stocks = {asset for asset, is_marked in zip(assets, marked, strict=True) if not is_marked}
        for i in (i for i, asset in enumerate(assets) if marked[i] and asset in stocks):
            raise sheet.fault(i, j, f"shows an option on {assets[i]}, which is no lot of it; drop the row")
