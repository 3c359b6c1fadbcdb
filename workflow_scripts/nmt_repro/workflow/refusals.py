"""Which setting of the profile to change when Slurm refuses a job."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

Changes = dict[str, Any]  # of a job's resources. None takes one away


def explain_refusal(
    rule: str, words: str, resources: Mapping[str, Any], is_accepted: Callable[[Changes], bool]
) -> str:
    """Slurm has the same words for many causes, so the job is offered again with less each time."""
    suspects = _suspects(rule, resources)
    advice = next((text for changes, text in suspects if is_accepted(changes)), None)
    if not advice:
        is_partition = re.search("partition", words) and not re.search("[Aa]ccount", words)
        advice = _set("partition" if is_partition else "account", resources)
        if "account/partition" in words:
            advice += f" If that is right: {_set('partition', resources)}"
    return f"Slurm refuses the jobs of {rule}: {words}\n{advice}"


def _suspects(rule: str, resources: Mapping[str, Any]) -> Iterator[tuple[Changes, str]]:
    for name in ("constraint", "qos"):
        if resources.get(name):
            yield {name: None}, _set(name, resources)
    if excluded := resources.get("exclude"):
        yield {"exclude": None}, f"--slurm-exclude-failed-nodes={excluded} leaves them no node."
    if gres := resources.get("gres"):
        kind, _, count = gres.rpartition(":")
        yield {"gres": f"gpu:{count}"}, _in_profile("gpu_type", kind.partition(":")[2])
        yield {"gres": f"{kind}:1"}, _in_profile("gpus_per_node", count)
    if nodes := resources.get("nodes"):
        yield dict.fromkeys(["nodes", "tasks", "mpi"]), _in_profile("nodes_per_training", nodes)
    yield {"runtime": 1}, _set("runtime", resources)
    yield (
        {"mem_mb": 100},
        f"They ask for {resources.get('mem_mb')} MB. Lower it with --set-resources "
        f"{rule}:mem_mb=N, or choose another partition.",
    )
    yield {"threads": 1}, f"They ask for too many cores. Lower that with --set-threads {rule}=N."
    if gres:
        yield {"gres": None}, _set("partition", resources)


def _set(setting: str, resources: Mapping[str, Any]) -> str:
    key = f"slurm_{setting}" if setting in ("account", "partition") else setting
    on_gpu = f" (for GPU jobs alone, `gpu_{setting}`)" if resources.get("gres") else ""
    return _in_profile(key, resources.get(key), on_gpu)


def _in_profile(key: str, value: object, remark: str = "") -> str:
    now = f"These jobs have {value}" if value else "It is not set"
    return f"Set `{key}`{remark} in your profile, such as slurm/config.yaml. {now}."
