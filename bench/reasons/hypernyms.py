"""A strict judge for WordNet's nouns, from relations that naming never sees."""

import re
from collections.abc import Sequence

from demo.wordnet import folder

DEFINED_LEVELS, LEVELS = 3, 9


def stems(text: str) -> set[str]:
    return {re.sub(r"ies$", "y", word).removesuffix("s")[:6] for word in re.findall(r"\w+", text.lower())}


class Hypernyms:
    """Confirms words that describe a noun, or a kind, whole or topic above it. It misses many that are true."""

    def __init__(self) -> None:
        self.senses: dict[str, tuple[str, str, list[str]]] = {}
        self.by_text: dict[str, str] = {}
        for line in (folder() / "data.noun").read_text().splitlines():
            if line.startswith(" "):
                continue
            head, gloss = line.split("|", 1)
            fields = head.split()
            words = [word.replace("_", " ") for word in fields[4 : 4 + 2 * int(fields[3], 16) : 2]]
            definition = gloss.split('"')[0].strip("; ")
            self.senses[fields[0]] = (" ".join(words), definition, re.findall(r" (?:@i?|;c|#m|#p) (\d{8}) n", head))
            self.by_text[f"{words[0]}: {definition}"] = fields[0]

    def above(self, sense: str, level: int = 0) -> set[str]:
        words, definition, parents = self.senses[sense]
        found = stems(f"{words} {definition}" if level < DEFINED_LEVELS else words)
        return found.union(*(self.above(parent, level + 1) for parent in parents if level < LEVELS))

    def confirm(self, texts: Sequence[str], phrase: str) -> bool:
        return bool(phrase) and all(stems(phrase) <= self.above(self.by_text[text]) for text in texts)
