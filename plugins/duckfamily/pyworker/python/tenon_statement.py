"""Reads as much of a model's SQL as is needed to tell which database must run it."""

from __future__ import annotations

import re
from dataclasses import dataclass

# A dotted name, in lower case and without quotes.
Name = tuple[str, ...]

PART = r'(?:"(?:[^"]|"")*"|[^\W\d][\w$]*)'
TOKEN = re.compile(
    rf"""(?P<blank>\s+|--[^\n]*|/\*.*?\*/)
    |(?P<text>[eE]'(?:[^'\\]|\\.|'')*'|'(?:[^']|'')*'|\$(?P<tag>\w*)\$.*?\$(?P=tag)\$)
    |(?P<name>{PART}(?:\s*\.\s*{PART})*)
    |.""",
    re.DOTALL | re.VERBOSE,
)
WRITE = re.compile(
    r"""(insert(\ or\ \w+)?\ into|update|delete\ from|merge\ into|truncate(\ table)?|copy(?=\ \S+\ from)
    |(alter|drop)\ (table|view)(\ if\ exists)?
    |create(\ or\ replace)?\ (table|schema)(\ if\ not\ exists)?)\ """,
    re.VERBOSE,
)
# Enough words for the longest start that WRITE knows.
LEADING_WORDS = 8


@dataclass
class Statement:
    sql: str
    # Keywords and names, in order.
    names: list[Name]

    def starts_with(self, *words: str) -> bool:
        return bool(self.names) and self.names[0][0] in words

    def mentions(self, words: set[str]) -> bool:
        return any(part in words for name in self.names for part in name)

    def write(self) -> tuple[str, Name] | None:
        """Gives the words that start a write which outlasts the connection, and what it writes."""
        words = [name[0] if len(name) == 1 and name[0].isalpha() else "_" for name in self.names[:LEADING_WORDS]]
        found = WRITE.match(" ".join(words))
        return (found[1], self.names[found[0].count(" ")]) if found else None


def name_of(text: str) -> Name:
    return tuple(part[1:-1].replace('""', '"') if part[0] == '"' else part for part in re.findall(PART, text.lower()))


def split(script: str) -> list[Statement]:
    statements, start = [], 0
    names: list[Name] = []
    for token in TOKEN.finditer(script):
        if token["name"]:
            names.append(name_of(token[0]))
        elif token[0] == ";":
            statements.append(Statement(script[start : token.start()], names))
            start, names = token.end(), []
    statements.append(Statement(script[start:], names))
    return [statement for statement in statements if statement.names] or [Statement(script, [])]
