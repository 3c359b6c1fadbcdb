"""A small seeded grammar of sentences in the manner of German, English, Chinese and Japanese.

It gives a model something to learn in seconds: articles that follow gender and case, verbs and
clauses in other orders, and a wide range of lengths. A change to what it generates needs a new
GRAMMAR_REVISION in texts.py.
"""

import random
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from nmt_repro.config.corpora import VALID
from nmt_repro.corpus import lexicon
from nmt_repro.corpus.lexicon import NOTHING, Word
from nmt_repro.jobs.arguments import Generation
from nmt_repro.text.reading.lines import write_pairs

CLAUSE_WEIGHTS = {1: 10, 2: 6, 3: 3, 4: 1}


class Clause(NamedTuple):
    conjunction: Word
    subject: Word
    thing: Word
    verb: Word
    is_perfect: bool
    place: Word


def _spaced(*words: str) -> str:
    return " ".join(filter(None, words))


def _noun_phrase(rng: random.Random, is_object: bool) -> Word:
    noun, gender = rng.choice(lexicon.NOUNS)
    article = rng.choice(lexicon.ARTICLES)
    adjective = rng.choice(lexicon.ADJECTIVES) if rng.random() < 0.4 else NOTHING
    inflected = adjective.de and adjective.de + ("en" if is_object and gender == "m" else "e")
    return Word(
        _spaced(lexicon.GERMAN_ARTICLES[article.de][gender][is_object], inflected, noun.de),
        _spaced(article.en, adjective.en, noun.en),
        article.zh + adjective.zh + noun.zh,
        article.ja + adjective.ja + noun.ja,
    )


def _clause(rng: random.Random, conjunction: Word = NOTHING) -> Clause:
    subject, thing = _noun_phrase(rng, is_object=False), _noun_phrase(rng, is_object=True)
    forms, is_perfect = rng.choice(lexicon.VERBS), rng.random() < 0.4
    place = rng.choice(lexicon.PLACES) if rng.random() < 0.3 else NOTHING
    return Clause(conjunction, subject, thing, forms[is_perfect], is_perfect, place)


def _in_each_language(c: Clause) -> Word:
    finite, rest = ("hat", c.verb.de) if c.is_perfect else (c.verb.de, "")
    second, last = ("", finite) if c.conjunction.de else (finite, "")
    has = "has" if c.is_perfect else ""
    return Word(
        _spaced(c.conjunction.de, c.subject.de, second, c.thing.de, c.place.de, rest, last),
        _spaced(c.conjunction.en, c.subject.en, has, c.verb.en, c.thing.en, c.place.en),
        f"{c.conjunction.zh}{c.subject.zh}{c.place.zh}{c.verb.zh}{c.thing.zh}",
        f"{c.subject.ja}が{c.place.ja}{c.thing.ja}を{c.verb.ja}{c.conjunction.ja}",
    )


def _sentence(rng: random.Random) -> Word:
    clauses = [_clause(rng)]
    [count] = rng.choices(list(CLAUSE_WEIGHTS), list(CLAUSE_WEIGHTS.values()))
    clauses += [
        _clause(rng, conjunction) for conjunction in rng.sample(lexicon.CONJUNCTIONS, count - 1)
    ]
    de, en, zh, ja = zip(*map(_in_each_language, clauses), strict=True)
    german = ", ".join(de)
    return Word(
        f"{german[0].upper()}{german[1:]}.",
        f"{' '.join(en).capitalize()}.",
        "\N{FULLWIDTH COMMA}".join(zh) + "。",
        "、".join(reversed(ja)) + "。",
    )


def sentence_pairs(seed: int, languages: Sequence[str] = ("de", "en")) -> Iterator[tuple[str, ...]]:
    """Endless, and without repeats, so that no test sentence is also a training sentence."""
    rng, seen = random.Random(seed), set()
    while True:
        if (sentence := _sentence(rng)) not in seen:
            seen.add(sentence)
            yield tuple(getattr(sentence, language) for language in languages)


def generate(generation: Generation, split: str, folder: Path) -> None:
    """Writes `split`.src and .tgt. All splits are cut from one stream, the training text last."""
    sizes = generation.sizes
    order = [*sizes.test_sets.items(), (VALID, sizes.valid), ("train", sizes.train)]
    pairs = sentence_pairs(sizes.seed, generation.languages)
    for name, size in order:
        drawn = list(islice(pairs, size))
        if name == split:
            folder.mkdir(parents=True, exist_ok=True)
            write_pairs(drawn, folder / split)
            return
