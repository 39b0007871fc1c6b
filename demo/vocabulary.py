"""Prints the built-in vocabulary for text, ingest/media/text_words.txt. Run it as `python -m demo.vocabulary`."""

import re
from collections import Counter
from functools import cache

from demo.wordnet import folder

LEAST_USES = 3  # In WordNet's tagged corpus.
LEAST_KINDS = 12  # Of things below a category.
OFFENSIVE = {"06717170", "06718862", "07124340"}  # The usage domains disparagement, ethnic slur and obscenity.


def words() -> list[str]:
    """The nouns and adjectives that are common, and the nouns that name a category."""
    lemmas: dict[str, list[str]] = {}
    below: dict[str, list[str]] = {}
    excluded: set[str] = set()
    for line in (folder() / "data.noun").read_text().splitlines():
        if line.startswith(" "):
            continue
        fields = line.split("|")[0].split()
        lemmas[fields[0]] = fields[4 : 4 + 2 * int(fields[3], 16) : 2]
        below[fields[0]] = re.findall(r" ~i? (\d{8}) n", line)
        if OFFENSIVE & set(re.findall(r" ;u (\d{8}) n", line)):
            excluded.update(lemmas[fields[0]])

    @cache
    def kinds(sense: str) -> int:
        return sum(1 + kinds(other) for other in below[sense])

    uses: Counter[str] = Counter()
    for line in (folder() / "cntlist.rev").read_text().splitlines():
        key, _, count = line.split()
        lemma, sense = key.split("%")
        uses[lemma] += int(count) * (sense[0] in "13")
    chosen = {lemma for lemma, count in uses.items() if count >= LEAST_USES}
    chosen.update(lemmas[sense][0] for sense in lemmas if kinds(sense) >= LEAST_KINDS)
    plain = (word for word in chosen - excluded if re.fullmatch(r"[a-z]{3,}([_-][a-z]{3,})?", word))
    return sorted(word.replace("_", " ") for word in plain)


if __name__ == "__main__":
    for notice in (folder() / "LICENSE").read_text().splitlines():
        print(f"# {notice}".strip())
    print("\n".join(words()))
