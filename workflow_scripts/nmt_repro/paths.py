"""Where things are. Result paths are Snakemake patterns, relative to the working folder."""

import os
from pathlib import Path

SCRIPTS = Path(__file__).resolve().parent.parent
PROJECT = SCRIPTS.parent
BUILT_IN_CONFIGS = [
    *(PROJECT / "configs" / f"{name}.yaml" for name in ("files", "datasets", "papers")),
    PROJECT / "config.yaml",
]
COMMAND = os.environ.get("NMT_REPRO_COMMAND", "./reproduce")  # as the user calls it
VERSION = PROJECT / "VERSION"
DOCS = PROJECT / "docs"
STARTER = PROJECT / "configs" / "starter.yaml"
CLAIMS_FILE = PROJECT / "configs" / "claims.yaml"
PUBLISHED_NUMBERS = PROJECT / "configs" / "published.csv"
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
DRAFTS = MODEL + "/drafts/{prepared}/drafts.json"

# Named by the user. Each is rebuilt when its name comes to mean other settings.
DATA_STATS = "results/data/{dataset}/stats.json"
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
EFFECTS = STUDY + "/effects.csv"
SCORE_FILES = [
    *(SCORES, STUDY + "/significance.csv", STUDY + "/by_length.csv"),
    *(EFFECTS, STUDY + "/effects_by_length.csv", STUDY + "/words.csv"),
]
TABLE = STUDY + "/tables/{name}"
FIGURE = STUDY + "/figures/{name}"
REPORT = STUDY + "/report.html"
TRANSLATIONS_PAGE = STUDY + "/translations.html"
PAPER = "results/papers/{paper}"
PAPER_RECORD = PAPER + "/paper.json"
PAPER_SOURCE = PAPER + "/records/{record}.json.gz"
PAPER_TABLE = PAPER + "/tables/{name}"
PAPER_FIGURE = PAPER + "/figures/{name}"
CLAIMS = PAPER + "/claims.csv"
PAPER_REPORT = PAPER + "/report.html"
RATINGS = PAPER + "/ratings"
TABLE_FORMATS = (".csv", ".md", ".tex")
FIGURE_FORMATS = (".pdf", ".png", ".csv")

PUBLISHED_RECORD = "results/published/{study}/study.json.gz"
BENCHMARK = "results/benchmark.csv"
TENSORBOARD = "results/tensorboard/{dataset}/{recipe}/{system}/seed{seed}-{fingerprint}"
RETIRED = "results/retired"
LOGS = "results/logs"
DRIVER_LOG = LOGS + "/driver.log"

# The marks of jobs that run whenever they are asked for. Snakemake keeps a target's temporary
# inputs, so their rules also take `staleness.always`.
REDRAWN = f"{CACHE}/redrawn/{{study}}"
PUBLISHED_REDRAWN = f"{CACHE}/published-redrawn/{{study}}"
PUBLISHING = f"{CACHE}/publishing/{{study}}"
PARTIAL = f"{CACHE}/partial/{{study}}"
PAPER_REDRAWN = f"{CACHE}/paper-redrawn/{{paper}}"
PAPER_SO_FAR = f"{CACHE}/paper-so-far/{{paper}}"
SOURCE_SO_FAR = f"{CACHE}/source-so-far/{{paper}}/{{record}}"
PRUNING = f"{CACHE}/pruning/{{fingerprint}}"
ENVIRONMENT_BUILT = f"{CACHE}/built/{{environment}}"

# Inside the folders above.
DICTIONARY = "dict.{side}.txt"
BINARY_STEM = "{}.src-tgt.{}"  # the split and the side
DRAFTER = "drafter{}.pt"
PREPARATION_RECORD = "preparation.json"
VOCABULARY = "vocabulary"
TRAINING_RECORD = "training.json"
TRAINING_LOG = "train.log"
PROGRESS = "progress.json"
FAILURE = "failure.json"
ATTEMPTS = "attempts.json"
PRUNED = "pruned.json"
WANTED_SEEDS = "seeds.json"
LAST_CHECKPOINT = "checkpoint_last.pt"
SIDES = ("src", "tgt")


def code(*modules: str) -> list[str]:
    """The source files of modules or packages. Cheap rules list them, and rerun on an edit."""
    package = SCRIPTS / "nmt_repro"
    files = []
    for name in modules:
        found = [*package.glob(f"{name}.py"), *filter(Path.is_file, package.glob(f"{name}/*.*"))]
        if not found:
            raise FileNotFoundError(f"{package} has no module {name}")
        files += found
    return sorted(map(str, files))
