"""Where things are. Result paths are Snakemake patterns, relative to the working folder."""

import os
from pathlib import Path

SCRIPTS = Path(__file__).resolve().parent.parent
PROJECT = SCRIPTS.parent
BUILT_IN_CONFIGS = [
    *(PROJECT / "configs" / f"{name}.yaml" for name in ("files", "datasets")),
    *sorted(PROJECT.glob("configs/papers/*.yaml")),
    PROJECT / "config.yaml",
]
COMMAND = os.environ.get("NMT_REPRO_COMMAND", "./reproduce")  # as the user calls it
VERSION = PROJECT / "VERSION"
DOCS = PROJECT / "docs"
STARTER = PROJECT / "configs" / "starter.yaml"
CACHE = Path(".snakemake/nmt-repro")

# Named by a hash of all that determines them. Once made, they are never out of date.
DOWNLOAD = "results/downloads/{checksum}/{filename}"
PIN = "results/models/pins/{checksum}.json"  # it must last as long as the models do
GENERATED = "results/generated/{corpus}/{split}.{side}"
SUBSET = "results/carved/{subset}/{split}.{side}"
SUBSET_RECORD = "results/carved/{subset}/carving.json"
PREPARED = "results/prepared/{prepared}"
SUBWORDS = PREPARED + "/subwords"
BINARY = PREPARED + "/binary"
WORD_COUNTS = PREPARED + "/word_counts.json.gz"
COMET_FETCHED = "results/comet/models/{comet}.txt"
COMET_KEPT = "results/comet/scores/{key}.json.gz"
MODEL = "results/models/{fingerprint}"
TRAINING = MODEL + "/training.json"
SELECTION = MODEL + "/decoded/{search}/selection.json"
DECODED_VALID = MODEL + "/decoded/{search}/valid"
DECODED = MODEL + "/decoded/{search}/{source}"
PROBE = MODEL + "/decoded/{search}/probe-{selection}-{layer}.json"
FLOPS = "results/models/flops/{fingerprint}.json"  # A budget of `equal: compute` follows from it.
DRAFTS = MODEL + "/drafts/{prepared}{drafting}/drafts.json"

# Named by the user. Each is rebuilt when its name comes to mean other settings.
DATA_STATS = "results/data/{dataset}/stats.json"
LIMIT_CHECKED = "results/data/{dataset}/limits/{limited}_{ratio}_{extra}.json"
PARENTS_CHECKED = "results/data/{dataset}/parents/{key}.json"
RUN = "results/runs/{dataset}/{recipe}/{system}/seed{seed}"
RUN_RECORD = RUN + "/run.json"
TRANSLATION = RUN + "/translations/{selection}/{test_set}.txt"
TOKENS = RUN + "/translations/{selection}/{test_set}.tok"
RUN_STATISTICS = RUN + "/statistics.json.gz"
EXTERNAL_STATISTICS = "results/external/{dataset}/{system}/statistics.json.gz"
EXTERNAL_SEED = "results/external/{dataset}/{system}/seed{seed}.json.gz"
RUN_COMET = RUN + "/comet.json.gz"
EXTERNAL_COMET = "results/external/{dataset}/{system}/comet.json.gz"
EXTERNAL_SEED_COMET = "results/external/{dataset}/{system}/comet-seed{seed}.json.gz"
STUDY = "results/studies/{study}"
STUDY_RECORD = STUDY + "/study.json.gz"
SCORES = STUDY + "/scores.csv"
REPORT = STUDY + "/report.html"
TRANSLATIONS_PAGE = STUDY + "/translations.html"
PAPER = "results/papers/{paper}"
PAPER_RECORD = PAPER + "/paper.json"
INDEX = "results/index.html"

# In the folder of a study, a published study or a paper. A place is one such as studies/demo.
PLACE = "results/{place}"
SCORE_FILES = [
    f"{PLACE}/{name}.csv"
    for name in (
        "scores",
        "significance",
        "by_length",
        "effects",
        "effects_by_length",
        "words",
        "costs",
    )
]
TABLE = PLACE + "/tables/{name}"
FIGURE = PLACE + "/figures/{name}"
CLAIMS = "claims.csv"
EVIDENCE = "evidence.csv"
MEASUREMENT = "records/{record}.json.gz"
RATINGS = "ratings"
FIRST_PAPER_RECORD = "records/paper-1.json"  # one of format 1, until its folder is upgraded
TABLE_FORMATS = (".csv", ".md", ".tex")
FIGURE_FORMATS = (".pdf", ".png", ".csv")

PUBLISHED_RECORD = "results/published/{study}/study.json.gz"
PUBLISHED_PAPER = "results/published/papers/{paper}"
BENCHMARK = "results/benchmark.csv"
TENSORBOARD = "results/tensorboard/{dataset}/{recipe}/{system}/seed{seed}-{fingerprint}"
RETIRED = "results/retired"
LOGS = "results/logs"
DRIVER_LOG = LOGS + "/driver.log"

# The marks of jobs that run whenever they are asked for. Snakemake keeps a target's temporary
# inputs, so their rules also take `staleness.always`.
REDRAWN = f"{CACHE}/redrawn"
PUBLISHING = f"{CACHE}/publishing/{{study}}"
PUBLISHING_PAPER = f"{CACHE}/publishing-paper/{{paper}}"
COLLECTED_SO_FAR = f"{CACHE}/collected-so-far/{{study}}"
REPORTED_SO_FAR = f"{CACHE}/reported-so-far/{{place}}"
PRUNING = f"{CACHE}/pruning/{{fingerprint}}"
ENVIRONMENT_BUILT = f"{CACHE}/built/{{environment}}"

# Inside the folders above.
DICTIONARY = "dict.{side}.txt"
BINARY_STEM = "{}.src-tgt.{}"  # the split and the side
DRAFTER = "drafter{}.pt"
PARENT = "parent.pt"
PREPARATION_RECORD = "preparation.json"
VOCABULARY = "vocabulary"
TRAINING_RECORD = "training.json"
TRAINING_LOG = "train.log"
PROGRESS = "progress.json"
FAILURE = "failure.json"
ATTEMPTS = "attempts.json"
PRUNED = "pruned.json"
KEPT_SELECTION = "kept.json"
CODE = "code"
CODE_RECORD = "code.json"
WANTED_SEEDS = "seeds.json"
CLAIM_SEEDS = "seeds-of-claims.json"
LAST_CHECKPOINT = "checkpoint_last.pt"
SIDES = ("src", "tgt")


def code(*modules: str) -> list[str]:
    """Returns the files of modules, for a cheap rule's `input:`. Name those that the rule calls.

    The rule then runs again after an edit to them, or to anything that they import.
    """
    package = SCRIPTS / "nmt_repro"
    files = []
    for name in (module.replace(".", "/") for module in modules):
        found = [*package.glob(f"{name}.py"), *filter(Path.is_file, package.glob(f"{name}/*.*"))]
        if not found:
            raise FileNotFoundError(f"{package} has no module {name}")
        files += found
    return sorted(map(str, files))
