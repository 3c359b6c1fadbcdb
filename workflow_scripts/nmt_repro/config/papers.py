"""Each table and figure of the two papers, with the records that it is made from.

The studies are those of configs/papers.yaml.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple

# scores: a study's record. counts: the same, with its data and no run.
# speed, attention, mistakes: measured with a study's finished models (engine/).
# examples, sample: sentences from its test sets (evaluation/sentences.py).
Kind = Literal["scores", "counts", "speed", "attention", "mistakes", "examples", "sample"]
FOR_EACH_SEED = ("speed", "attention", "mistakes", "examples")


class Material(NamedTuple):
    kind: Kind
    study: str
    systems: tuple[str, ...] = ()  # by default, all of the study's
    first_seed_only: bool = False


def record_name(kind: str, study: str, seed: int | None = None) -> str:
    return f"{kind}-{study}" + ("" if seed is None else f"-seed{seed}")


class Paper(NamedTuple):
    title: str
    tables: dict[str, list[Material]]
    figures: dict[str, list[Material]]
    for_claims: tuple[Material, ...] = ()  # beyond those of the tables and figures
    not_run: tuple[str, ...] = ()  # studies of which only the settings are shown

    @property
    def materials(self) -> Iterator[Material]:
        for materials in (*self.tables.values(), *self.figures.values(), self.for_claims):
            yield from materials

    @property
    def studies(self) -> list[str]:
        return list(dict.fromkeys(material.study for material in self.materials))


def _of(kind: Kind, *studies: str) -> list[Material]:
    return [Material(kind, study) for study in studies]


NIST_BASE, NIST_BIG = "funmt_nist_base", "funmt_nist_big"
FUNMT_SMALL = ("funmt_iwslt14", "funmt_aspec")
FUNMT_WMT = ("funmt_wmt14_en_de", "funmt_wmt14_en_fr", "funmt_wmt17")
FUNMT_CONTROLS = ("funmt_iwslt14_controls", "funmt_nist_controls")
ABLATIONS, LAYERS, LAMBDA = "funmt_nist_ablations", "funmt_nist_layers", "funmt_nist_lambda"
BOTH = ("transformer", "funmt")

PARALLEL_IWSLT = ("parallel_iwslt16_en_de", "parallel_iwslt16_en_fr")
PARALLEL_WMT14, PARALLEL_WMT16 = "parallel_wmt14", "parallel_wmt16"
PARALLEL_CONTROLS = ("parallel_controls", "parallel_converged")
CURVES = "parallel_curves"

PAPERS = {
    "funmt": Paper(
        "Modeling Future for Neural Machine Translation by Fusing Target Information",
        tables={
            "table1": [Material("mistakes", NIST_BIG, BOTH[:1], first_seed_only=True)],
            "table2": _of("scores", NIST_BASE, NIST_BIG),
            "table3": [*_of("scores", *FUNMT_WMT), Material("speed", FUNMT_WMT[0])],
            "table4": _of("scores", *FUNMT_SMALL),
            "table5": [Material("sample", NIST_BIG, BOTH), Material("counts", NIST_BIG)],
            "table6": _of("scores", ABLATIONS),
            "table7": _of("scores", LAYERS),
            "table8": [Material("examples", NIST_BIG, BOTH, first_seed_only=True)],
            "table9": [],
            "controls": _of("scores", *FUNMT_CONTROLS),
        },
        figures={
            "figure1": [],
            "figure2": _of("scores", LAMBDA),
            "figure3": _of("scores", NIST_BIG),
        },
        not_run=("funmt_wmt14_base",),
    ),
    "parallel_attention": Paper(
        "Parallel Attention Mechanisms in Neural Machine Translation",
        tables={
            "table1": _of("counts", *PARALLEL_IWSLT, PARALLEL_WMT14),
            "table2": [*_of("scores", *PARALLEL_IWSLT), *_of("speed", *PARALLEL_IWSLT)],
            "table3": [*_of("scores", PARALLEL_WMT14), *_of("speed", PARALLEL_WMT14)],
            "table4": _of("scores", PARALLEL_WMT16),
            "controls": _of("scores", *PARALLEL_CONTROLS),
        },
        figures={
            "figure1": [],
            "figure2": [],
            "figure3": _of("scores", CURVES),
            "figure4": _of("scores", CURVES),
            "figure5": [Material("attention", CURVES, ("aapa5",), first_seed_only=True)],
            "figure6": [Material("attention", CURVES, ("aapa5",), first_seed_only=True)],
        },
        for_claims=(Material("attention", CURVES, ("aapa5",)),),
    ),
}
TARGETS = {f"{name}_paper": name for name in PAPERS}
