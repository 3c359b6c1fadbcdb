"""Which sentences of the user's own sets are in the user's own training text. It is cached."""

from contextlib import suppress

from nmt_repro import paths
from nmt_repro.errors import UserError
from nmt_repro.inspection.text_summary import summarize
from nmt_repro.storage.hashes import digest
from nmt_repro.storage.records import Record
from nmt_repro.text.overlap import comparable, sources_of
from nmt_repro.text.reading.bitext import Bitext


class SharedSentences(Record):
    sources: list[str]  # in their comparable form


def shared_sources(train: Bitext, sets: list[Bitext]) -> list[set[str]]:
    """Returns, for each set, its sources that the training text has too. One pass serves all."""
    caches = [
        paths.CACHE
        / "shared-sentences"
        / f"{digest(*(summarize(t).digests[0] for t in pair))}.json"
        for pair in ((train, text) for text in sets)
    ]
    with suppress(UserError):  # one is missing or damaged
        return [set(SharedSentences.load(cache).sources) for cache in caches]
    own = [sources_of(text.segments()) for text in sets]
    trained = set[str]().union(*own).intersection(comparable(row[0]) for row in train.rows())
    for sources, cache in zip(own, caches, strict=True):
        SharedSentences(sources=sorted(sources & trained)).save(cache)
    return [sources & trained for sources in own]
