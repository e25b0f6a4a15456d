"""The command's flags for reading a file, as keywords: `--no-header` is `header=False`."""

import re
import warnings
from collections.abc import Mapping, Sequence

import numpy as np

from hopvec import _core

# Each flag's value, such as "COLUMN", or "" for a switch.
_VALUE_NAMES = _core.reading_flags()
_FORMATS = ("edgelist", "adjlist", "edge-index", "matrix")


def _keyword(flag: str) -> str:
    return re.sub("^--(no-|un)?", "", flag).replace("-", "_")


def _turns_on(switch: str) -> bool:
    return not switch.startswith(("--no-", "--un"))


KEYWORDS = frozenset(map(_keyword, _VALUE_NAMES))


def flags_of(keywords: Mapping[str, object]) -> dict[str, str]:
    """None leaves the choice to the reader, and so does a default that has no switch."""
    flags = {}
    for flag, value_name in _VALUE_NAMES.items():
        value = keywords.get(_keyword(flag))
        if value is None:
            continue
        if value_name:
            flags[flag] = str(value)
        elif not isinstance(value, bool | np.bool_):
            # To pandas, header=0 means that there is one.
            raise _core.Error(f"{_keyword(flag)} is {value!r}, but must be True or False")
        elif value == _turns_on(flag):
            flags[flag] = ""
    return flags


def in_keywords(message: str) -> str:
    def spelled(found: re.Match[str]) -> str:
        flag, word = found[1], found[2] or ""
        if flag not in _VALUE_NAMES:
            return found[0]
        if not _VALUE_NAMES[flag]:
            return f"{_keyword(flag)}={_turns_on(flag)}{word}"
        if word[1:] in _FORMATS:
            return f'{_keyword(flag)}="{word[1:]}"'
        return f"{_keyword(flag)}={word}"

    return re.sub(r"(?<![^ (])(--[a-z-]+)( [a-z][a-z-]*)?", spelled, message)


def pass_on(notes: Sequence[str], path: object) -> list[str]:
    """Warns of each note that casts doubt on the reading, for the caller of `embed`."""
    notes = [in_keywords(note) for note in notes]
    for note in notes:
        if not note.startswith(("header on line", "weights from", "two sides", "features")):
            warnings.warn(f"{path}: {note}", stacklevel=3)
    return notes
