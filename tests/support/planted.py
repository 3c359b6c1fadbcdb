"""Records with scores that are known by construction."""

from nmt_repro.storage import records


def rows_scoring(score, sentences=40):
    """Statistics whose BLEU is `score`: every precision is that."""
    return [[100, 100, *[score] * 4, *[100] * 4]] * sentences


def statistics(
    system, seed, score, sets=("valid", "2016"), dataset="d", scored=(("last", "bleu"),)
):
    """`scored` has the selections and metrics. Finished translations have no seed."""
    chosen = records.Candidate(checkpoints=["checkpoint1.pt"], updates=[9], score=score)
    selection = records.SelectionFacts(
        signature="s", decoding_parameters=5, candidates=[chosen], chosen={"last": chosen}, notes=[]
    )
    values = {"nll_loss": 3.0} | ({"cosine": 0.5, "term/kl": 0.25} if "funmt" in system else {})
    curve = [
        records.CurvePoint(split=split, update=update, epoch=1, values=values)
        for split in ("train", "valid")
        for update in (4, 9)
    ]
    facts = dict(fingerprint="f", settings={}, versions={}, device="cpu", threads=1, started="")
    facts |= dict(finished="", training_seconds=60, restarts=0, updates=9, epochs=1, parameters=5)
    names = dict(key="k", dataset=dataset, system=system)
    run = None
    if seed:
        run = records.RunRecord(
            **names, **facts, recipe="r", seed=seed, selection=selection, curve=curve
        )
    return records.Statistics(
        **names,
        run=run,
        source_lengths={name: [5] * 30 + [25] * 10 for name in sets},
        scored=[
            records.Scored(
                selection=chosen if seed else None,
                metric=metric,
                signature=f"version:{seed}",
                test_set=name,
                rows=rows_scoring(score),
            )
            for name in sets
            for chosen, metric in scored
        ],
        notes=[],
    )
