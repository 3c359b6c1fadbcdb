"""What the user is offered is close to what was written, and what is at hand is not missing."""

import hashlib
from pathlib import Path

import pytest

from helpers import config_of
from nmt_repro.cli.overview import print_plan
from nmt_repro.errors import UserError
from nmt_repro.planning.plan import Plan


@pytest.mark.parametrize(
    ("entry", "ending"),
    [
        ("systems: {a: {start_from: x}}", "unknown key 'start_from'."),
        ("recipes: {a: {wandb_project: x}}", "unknown key 'wandb_project'."),
        ("run: [ablation]", "unknown study 'ablation'."),
        ("systems: {a: {init_form: x}}", "Did you mean 'init_from'?"),
    ],
)
def test_a_name_is_offered_only_if_it_is_close(entry, ending):
    with pytest.raises(UserError) as error:
        config_of(entry)
    assert str(error.value).endswith(ending)


def test_plan_lists_only_the_downloads_that_no_mirror_has(capsys):
    Path("mirror").mkdir()
    Path("mirror/renamed").write_bytes(b"here\n")
    Path("mirror/absent.en").write_bytes(b"another file of that name\n")
    source, target = (
        {"url": f"https://example.org/{name}", "sha256": hashlib.sha256(text).hexdigest()}
        for name, text in (("here.de", b"here\n"), ("absent.en", b"absent\n"))
    )
    dataset = {"languages": ["de", "en"], "train": {"source": source, "target": target}}
    study = {"datasets": ["d"], "recipe": "smoke", "systems": ["transformer"]}
    entries = {"datasets": {"d": dataset}, "studies": {"mine": study}}
    print_plan(Plan(config_of(str(entries | {"run": ["mine"], "mirrors": ["mirror"]}))))
    printed = capsys.readouterr().out
    assert "To download: https://example.org/absent.en" in printed and "here.de" not in printed
