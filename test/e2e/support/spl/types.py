"""SPL type strings."""

import re
from collections import deque
from dataclasses import dataclass


@dataclass(frozen=True)
class Type:
    kind: str  # the leading word, such as "int32" or "list"
    members: tuple["Type", ...] = ()
    names: tuple[str, ...] = ()  # a tuple's attributes, an enum's values, or an xml's schema
    bound: int | None = None

    def __str__(self) -> str:
        """The canonical spelling."""
        if self.kind == "enum":
            return f"enum{{{','.join(self.names)}}}"
        if self.kind == "xml":
            return "xml" + "".join(self.names)
        inside = [str(member) for member in self.members]
        if self.kind == "tuple":
            inside = [f"{member} {name}" for member, name in zip(inside, self.names, strict=True)]
        return self.kind + (f"<{','.join(inside)}>" if inside else "") + (f"[{self.bound}]" if self.bound else "")


def parse_type(text: str) -> Type:
    tokens = deque(re.findall(r'<\s*"[^"]*"\s*>(?:\(\d+\))?|[$\w]+|\S', text))
    parsed = _parse(tokens)
    assert not tokens, f"{text} goes on after its end"
    return parsed


def _parse(tokens: deque[str]) -> Type:
    kind = tokens.popleft()
    members, names, bound = [], [], None
    if kind == "xml" and tokens and '"' in tokens[0]:
        names.append(tokens.popleft())
    elif kind == "enum":
        while tokens.popleft() != "}":
            names.append(tokens.popleft())
    elif kind in ("tuple", "list", "set", "map", "optional"):
        while tokens.popleft() != ">":
            members.append(_parse(tokens))
            if kind == "tuple":
                names.append(tokens.popleft())
    if tokens and tokens[0] == "[":
        _, bound, _ = tokens.popleft(), int(tokens.popleft()), tokens.popleft()
    return Type(kind, tuple(members), tuple(names), bound)
