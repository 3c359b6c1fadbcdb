"""What a dataset's training text was last made from. It lies beside the dataset's stats.json."""

from nmt_repro.storage.records import Record

TEXT_ORIGIN = "origin.json"


class TextOrigin(Record):
    corpus: str  # identifies the training files, and how sets and a sample are drawn from them
    sets: dict[str, str]  # the identity of each given set's source
    training_text: str  # the identity of what is left for training
