"""Texts with places that an edit can change. ingredients.toml explains the notation."""

import random
import re
from dataclasses import dataclass

# The first three of each never cause a warning, so a scenario starts with one of them.
MARKS = {
    "·": ["", " ", "/* a */", "/* b */", "    ", "\t", "/* é */", "\n", "\\\n", "/*\n*/"],
    "§": ["", " /* one */", " /* two */", " // one", " // two", " /* a longer one */", "  "]
    + [" /* /* o */", " /* \u202e */", " // \u2066", " // __DATE__", " /* ??/\n */", " // \\ "],
    "¶": ["", "/* one */", "/* two */", "\n", "#define SPARE 1", "#define SPARE 2", "#undef SPARE"]
    + ["/** \\param none */", "#if 0\nit's\n#endif", "#", "\f", "// fall through"],
}


@dataclass(frozen=True, eq=False)
class Knob:
    """One place that an edit can change."""

    where: str
    choices: tuple[str, ...]


# Knobs that are left out are at their first choice.
State = dict[Knob, str]


class Template:
    def __init__(self, chance: random.Random, where: str, text: str) -> None:
        text = re.sub("‹([^›]*)›", lambda found: chance.choice(found[1].split("¦")), text)
        self.parts: list[str | Knob] = []
        for part in re.split("(«[^»]*»|[·§¶])", text):
            last = self.parts[-1] if self.parts else ""
            near = f"{where} after {last[-24:]!r}" if isinstance(last, str) and last else where
            if part in MARKS:
                choices = [chance.choice(MARKS[part][:3]), *chance.sample(MARKS[part], 4)]
                self.parts.append(Knob(near, tuple(dict.fromkeys(choices))))
            elif part.startswith("«"):
                self.parts.append(Knob(near, tuple(part[1:-1].split("|"))))
            else:
                self.parts.append(part)
        self.knobs = [p for p in self.parts if isinstance(p, Knob) and len(set(p.choices)) > 1]

    def fill(self, state: State) -> str:
        return "".join(p if isinstance(p, str) else state.get(p, p.choices[0]) for p in self.parts)
