"""What a report says of a run that has no score."""

from helpers import OWN_CORPUS, runs_of, write_corpus
from nmt_repro.storage.locks import locked
from nmt_repro.storage.records import Attempts
from nmt_repro.workflow.unfinished import model_state


def test_a_run_has_stopped_only_if_its_training_started_and_is_gone():
    write_corpus()
    run = runs_of(OWN_CORPUS)["funmt"]
    folder = run.model.folder

    def state():
        return model_state(run.model)[0]

    assert state() == "not run"
    folder.mkdir(parents=True)  # as Snakemake does when it submits the job, and `retrain`
    assert state() == "not run"
    with locked(folder):
        Attempts(attempts=[]).save(folder / "attempts.json")
        assert state() == "running"
    assert state() == "stopped"
