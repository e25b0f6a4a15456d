"""Flags as keywords: `--walk-length` is `walk_length`, `--no-header` `header=False`."""

import functools
import inspect
import os
import re
import textwrap
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, ParamSpec, TypeVar

import numpy as np

from hopvec import _core

_P = ParamSpec("_P")
_R = TypeVar("_R")

_COMMANDS = ("embed", "train", "evaluate", "recommend", "score", "plot", "walk")
_NEGATION = re.compile("(?<=-)no-|(?<=^--)un(?=weighted|directed)")
# Quoted text is the user's, and stays as it is.
_MENTION = re.compile(r'"[^"]*"|(?<![^ (])(--[a-z0-9-]+)(?: ([\w.-]*\w))?')
_CHOICE = re.compile(r"edgelist|adjlist|edge-index|matrix|regression|links?|walks|bf16")


class Flag(NamedTuple):
    name: str
    is_switch: bool
    help: str

    @property
    def keyword(self) -> str:
        return _NEGATION.sub("", self.name)[2:].replace("-", "_")

    @property
    def turns_on(self) -> bool:
        return not _NEGATION.search(self.name)


@functools.cache
def flags(command: str) -> list[Flag]:
    described = _core.flags_of(command)
    return [Flag(names.split(",")[0], not value, text) for names, value, text, _ in described]


@functools.cache
def _all_flags() -> dict[str, Flag]:
    return {flag.name: flag for command in _COMMANDS for flag in flags(command)}


def _text(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, list | tuple | np.ndarray):
        return ",".join(map(str, value))
    return os.fsdecode(value) if isinstance(value, os.PathLike) else str(value)


def to_flags(command: str, keywords: Mapping[str, object]) -> dict[str, str]:
    """A value that is the default, and so has no switch, gives no flag."""
    chosen: dict[str, str] = {}
    for keyword, value in keywords.items():
        own = [flag for flag in flags(command) if flag.keyword == keyword]
        switches = [flag for flag in own if flag.is_switch]
        if value is None:
            continue
        if switches and isinstance(value, bool | np.bool_):
            chosen |= {flag.name: "" for flag in switches if flag.turns_on == value}
        elif isinstance(value, bool) and keyword in ("checkpoint", "save_split"):
            raise _core.Error(f"{keyword} is {value}, but must be a path")
        elif len(own) > len(switches):
            chosen |= {flag.name: _text(value) for flag in own if not flag.is_switch}
        else:  # To pandas, header=0 means that there is one.
            raise _core.Error(f"{keyword} is {value!r}, but must be True or False")
    return chosen


def to_keywords(settings: str) -> dict[str, str]:
    words = settings.split()
    return {
        _all_flags()[name].keyword: text for name, text in zip(words[::2], words[1::2], strict=True)
    }


def in_keywords(message: str) -> str:
    def spelled(found: re.Match[str]) -> str:
        flag, word = _all_flags().get(found[1]), found[2] or ""
        rest = f" {word}" if word else ""
        if flag is None:
            return found[0]
        if flag.is_switch:
            return f"{flag.keyword}={flag.turns_on}{rest}"
        if word == "no" or re.fullmatch(r"-?[\d.]+", word):
            return f"{flag.keyword}={False if word == 'no' else word}"
        if _CHOICE.fullmatch(word) or (flag.keyword == "method" and word not in ("is", "has", "")):
            return f'{flag.keyword}="{word}"'
        name = "the graph" if flag.keyword == "input" else flag.keyword
        return name if word.isupper() else name + rest

    return re.sub(r"\bhopvec (train|embed)\b", r"hopvec.\1", _MENTION.sub(spelled, message))


def takes(options: type, command: str) -> Callable[[Callable[_P, _R]], Callable[_P, _R]]:
    """Names `options` in a function's signature and docstring, and refuses any other keyword."""

    def decorate(function: Callable[_P, _R]) -> Callable[_P, _R]:
        signature = inspect.signature(function)
        parameters = list(signature.parameters.values())[:-1]
        lines = []
        for name, kind in options.__annotations__.items():
            keyword_only = inspect.Parameter.KEYWORD_ONLY
            parameters.append(inspect.Parameter(name, keyword_only, default=None, annotation=kind))
            lines.append(f"{name}: {_help(name, command)}")
        names = [parameter.name for parameter in parameters]

        @functools.wraps(function)
        def checked(*arguments: _P.args, **keywords: _P.kwargs) -> _R:
            for name in keywords.keys() - names:
                hint = _core.suggestion(name, names)
                raise _core.Error(f'{function.__name__}() has no keyword "{name}"{hint}')
            return function(*arguments, **keywords)

        vars(checked)["__signature__"] = signature.replace(parameters=parameters)
        listed = (textwrap.fill(line, 92, subsequent_indent="    ") for line in lines)
        checked.__doc__ = "\n".join([inspect.getdoc(function) or "", *listed])
        return checked

    return decorate


@functools.cache
def _helps(command: str) -> dict[str, str]:
    """Of a keyword's flags, the first that has one in this command, or else in another."""
    found = [flag for name in (command, *_COMMANDS) for flag in flags(name) if flag.help]
    return {
        flag.keyword: ("" if flag.turns_on else "If False: ") + flag.help for flag in found[::-1]
    }


def _help(keyword: str, command: str) -> str:
    table, _, setting = keyword.partition("_")
    text = _helps(command).get(keyword, f"As {setting}, for {table} in a file")
    return in_keywords(re.sub(r" \(or --[a-z-]+\)", "", text)) + "."
