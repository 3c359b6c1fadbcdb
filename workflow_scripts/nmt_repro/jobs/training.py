"""All that determines a model's weights, and the fingerprint that names it."""

from nmt_repro.config.corpora import Preparation
from nmt_repro.config.schema import MethodSettings, Optimization, Recipe, System
from nmt_repro.config.values import Settings
from nmt_repro.storage.hashes import digest

# Raise this only when a fix makes the same settings give other weights. Every model is then
# trained again, beside the old one.
TRAINING_REVISION = 1
DRAFT_EXTRA = 10  # A draft may have so many subwords beyond `draft_ratio` times its source's.


class Training(Settings):
    data: str  # identifies the training text
    preparation: Preparation
    recipe: Optimization
    method: MethodSettings
    seed: int
    drafters: list["Training"] = []  # the models whose translations it trains on
    valid_set: str = ""  # identifies the validation set, where that decides when to stop
    code: str = ""  # identifies the code of a user's method
    drafting: list[str] = []  # for each drafter, identifies a search that is not the usual one
    parent: "Training | None" = None  # the model from whose last weights it starts

    @classmethod
    def resolve(
        cls,
        data: str,
        preparation: Preparation,
        recipe: Recipe,
        system: System,
        seed: int,
    ) -> "Training":
        """Spell out what the config leaves implicit, so that equal trainings compare equal."""
        stack = system.encoder_layers or recipe.encoder_layers
        optimization = recipe.part(
            Optimization,
            encoder_layers=stack if system.encoder == "stacked" else None,
            decoder_layers=system.decoder_layers or recipe.decoder_layers,
            max_tokens=recipe.batch_tokens,
        )
        options = {k: int(v) if _is_whole(v) else v for k, v in system.options.items()}
        method = system.part(MethodSettings, options=options)
        if method.reverse_decoder:
            method = method.part(MethodSettings, k=method.k or optimization.decoder_layers // 2)
        if method.agreement == "none":
            method = method.part(MethodSettings, agreement="mse", lambda_a=0)
        return cls(
            data=data, preparation=preparation, recipe=optimization, method=method, seed=seed
        )

    @property
    def fingerprint(self) -> str:
        return digest(TRAINING_REVISION, self)


def _is_whole(value: object) -> bool:
    return isinstance(value, float) and value.is_integer()
