"""Times as ISO 8601 has them, or as a spreadsheet wrote them again."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from dateutil import parser

_YEAR_LAST = re.compile(r"\s*(\d\d?)([/.-])(\d\d?)\2\d\d")
_SERIAL_DAY = re.compile(r"[3-6]\d{4}([.,]\d+)?")
_SERIAL_ZERO = datetime(1899, 12, 30, tzinfo=UTC)


def read_time(text: str, day_first: bool | None = None) -> datetime | None:
    """In UTC, unless it gives an offset. None if it is no time, or could be two."""
    with suppress(ValueError, OverflowError):
        moment = _parsed(text.strip(), day_first)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    return None


def is_day_first(column: Iterable[object]) -> bool | None:
    """As far as any date of the column shows it, by its dots or by a day after the twelfth."""
    dates = filter(None, (_YEAR_LAST.match(str(cell)) for cell in column))
    orders = {
        date[2] == "." or int(date[1]) > 12
        for date in dates
        if date[2] == "." or max(int(date[1]), int(date[3])) > 12
    }
    return orders.pop() if len(orders) == 1 else None


def _parsed(text: str, day_first: bool | None) -> datetime:
    if _SERIAL_DAY.fullmatch(text):
        return _SERIAL_ZERO + timedelta(seconds=round(float(text.replace(",", ".")) * 86_400))
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    known = is_day_first([text]) if day_first is None else day_first
    orders = [known, known] if known is not None else [False, True]
    # What the text leaves open comes from `default`, and so makes the two readings differ.
    [moment] = {
        parser.parse(
            text,
            default=datetime(2000 + n, 1 + n, 1 + n, tzinfo=UTC),
            dayfirst=order and bool(_YEAR_LAST.match(text)),
            tzinfos=lambda _, offset: offset or 0,
        )
        for n, order in enumerate(orders)
    }
    return moment
