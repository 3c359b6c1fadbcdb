"""The base of a method that lives in one module. docs/adding-a-method.md shows how to write one."""

import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from functools import cache
from importlib import import_module, util
from pathlib import Path
from typing import Any, NamedTuple

from fairseq.models import register_model, register_model_architecture
from fairseq.models.transformer import TransformerDecoderBase
from torch import Tensor, nn

from .parallel_attention import (
    ParallelAttentionModel,
    parallel_attention_architecture,
    set_defaults,
)
from .targets import inputs_for
from .tuned.decoder import Cache, Memory, decode, encode
from .tuned.layers import tune
from .tuned.search import BeamSearch, Found


class Predictions(NamedTuple):
    """A smoothed cross-entropy through the decoder's output layer. Padding labels do not count."""

    features: Tensor  # row x time x width
    labels: Tensor  # row x time
    weight: float = 1.0
    name: str = ""  # with a name, it gets a curve of its own


class Term(NamedTuple):
    """Any other term of the loss, with a curve of its own. The curve shows it unweighted."""

    name: str
    value: Tensor  # a sum over tokens
    weight: float = 1.0


Terms = Iterator[Predictions | Term | Tensor]
# fairseq calls these on a model. A method's training and search do not, so they would do nothing.
_NEVER_CALLED = ("forward_encoder", "forward_decoder", "get_normalized_probs", "get_targets")


def replace(root: nn.Module, kind: type, make: Callable[[Any], nn.Module]) -> None:
    """Puts `make(old)` in the place of every module of class `kind` inside `root`."""
    found = [(name, old) for name, old in root.named_modules() if name and isinstance(old, kind)]
    if not found:
        raise ValueError(f"this {type(root).__name__} has no {kind.__name__} to replace")
    for name, old in reversed(found):  # inner ones first
        parent, _, own_name = name.rpartition(".")
        setattr(root.get_submodule(parent), own_name, make(old))


@register_model("method")
class Method(ParallelAttentionModel):
    """A plain Transformer, until a subclass overrides something.

    `drafts` are other systems' translations of the sources, from left to right like targets.
    """

    training_only: tuple[str, ...] = ()  # the names of modules that decoding drops
    translates_with_drafts = False

    def build(self, *unused: Any, **options: Any) -> None:
        """Add modules. It comes last, so that a seed gives the rest the baseline's weights."""

    def read(self, sources: Tensor, drafts: list[Tensor]) -> list[Memory]:
        """All that is computed once for a sentence. The source's memory comes first."""
        return [encode(self.encoder, sources)]

    def features(self, tokens: Tensor, memories: list[Memory], cache: Cache) -> Tensor:
        """What the output layer reads, to predict the token that follows each of `tokens`."""
        return decode(self.decoder, tokens, memories[0], cache)

    def objective(self, target: Tensor, memories: list[Memory], drafts: list[Tensor]) -> Terms:
        """The terms of the loss, as sums over tokens. The first Predictions are the main curve."""
        yield Predictions(self.features(inputs_for(target), memories, None), target)

    def translate(self, memories: list[Memory], search: BeamSearch) -> list[Found]:
        return search.run(self.decoder, self.features, memories)

    def another_decoder(self, reads_source: bool = True) -> TransformerDecoderBase:
        """Returns a decoder with its own layers, and the first one's embedding and output."""
        first = self.decoder
        return TransformerDecoderBase(
            self.cfg,
            first.dictionary,
            first.embed_tokens,
            not reads_source,
            first.output_projection,
        )

    # The rest joins it to fairseq.

    def __init_subclass__(cls) -> None:
        for name in filter(vars(cls).__contains__, _NEVER_CALLED):
            raise TypeError(
                f"{cls.__name__}.{name} would never be called. Override `read`, `features` or "
                "`objective`, or change the encoder or the decoder in `build`"
            )

    def forward(self, sources: Tensor, target: Tensor, drafts: list[Tensor]) -> Any:
        return list(self.objective(target, self.read(sources, drafts), drafts))

    def make_generation_fast_(self, **options: Any) -> None:
        for name in self.training_only:
            setattr(self, name, None)
        super().make_generation_fast_(**options)

    @classmethod
    def add_args(cls, parser: ArgumentParser) -> None:
        super().add_args(parser)
        parser.add_argument("--method", help="the name of a module in ./methods, or a built-in one")
        parser.add_argument("--method-options", help="the arguments of its `build`, in JSON")

    @classmethod
    def build_model(cls, args: Namespace, task: Any) -> "Method":
        kind = cls.combined_with(find_method(args.method, Path.cwd()))
        model = super(Method, kind).build_model(args, task)
        model.build(**json.loads(args.method_options))
        tune(model)
        return model

    @classmethod
    def combined_with(cls, method: type["Method"]) -> type["Method"]:
        """Returns the class that this architecture builds for a method."""
        return method


@cache
def find_method(name: str, folder: Path) -> type[Method]:
    """The user's own comes first, so that no later built-in one can take its place."""
    if not (own := folder / "methods" / f"{name}.py").exists():
        return import_module(f".methods.{name}", __package__).Model
    # It may import the files beside it and those of the working folder. They hide no package.
    sys.path += [path for path in map(str, (folder, own.parent)) if path not in sys.path]
    spec = util.spec_from_file_location(f"methods.{name}", own)
    assert spec and spec.loader
    module = sys.modules[spec.name] = util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.Model


@register_model_architecture("method", "method")
def method_architecture(args: Namespace) -> None:
    set_defaults(args, parallel_encoder="stacked", method_options="{}")
    parallel_attention_architecture(args)
