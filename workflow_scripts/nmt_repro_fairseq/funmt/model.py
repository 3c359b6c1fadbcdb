"""FUNMT ("Modeling Future for Neural Machine Translation by Fusing Target Information").

The paper's FmDecoder and FfDecoder are layers 1..k and k+1..L of the ordinary decoder. All that the
model adds is a reverse decoder, which only training uses.
"""

from argparse import ArgumentParser, Namespace
from typing import Any, NamedTuple

from fairseq.models import register_model, register_model_architecture
from fairseq.models.transformer import Embedding, TransformerDecoderBase, TransformerEncoderBase
from torch import Tensor, nn

from ..parallel_attention import (
    ParallelAttentionModel,
    parallel_attention_architecture,
    set_defaults,
)
from ..tuned.loss import at, real_places
from .dropnet import DropNet
from .reverse_decoder import ReverseDecoder


class Prediction(NamedTuple):
    """Logits that are not computed yet, since the loss does without them."""

    features: Tensor
    weight: Tensor

    @property
    def logits(self) -> Tensor:
        return self.features @ self.weight.T


class FunmtOutput(NamedTuple):
    """One row for each target token that is not padding. Row j of each field predicts t_j."""

    labels: Tensor
    forward: Prediction
    reverse: Prediction
    f: Tensor  # after forward layer k
    r: Tensor  # after the last reverse layer
    matched: Tensor  # the forward side of the agreement: f, or W_f f for KL
    future: Tensor  # the reverse side: r, or the reverse logits for KL


@register_model("funmt")
class FunmtModel(ParallelAttentionModel):
    def __init__(
        self, args: Namespace, encoder: TransformerEncoderBase, decoder: TransformerDecoderBase
    ) -> None:
        super().__init__(args, encoder, decoder)
        cfg = self.cfg
        if not 1 <= cfg.agreement_layer < cfg.decoder.layers:
            raise ValueError("--agreement-layer must be between 1 and --decoder-layers minus one")
        if cfg.dropnet_rate is not None:
            self.dropnet = DropNet(decoder.layers, cfg.agreement_layer, cfg.dropnet_rate)

        # Built last, so that a seed gives the rest the weights that it gives the baseline.
        words, width = decoder.embed_tokens.weight.shape
        embedding = decoder.embed_tokens
        if cfg.reverse_embeddings == "separate":
            embedding = Embedding(words, width, decoder.padding_idx)
        projection = decoder.output_projection
        if cfg.reverse_embeddings != "share_all":
            projection = _output_layer(width, words)
        self.reverse_decoder = ReverseDecoder(cfg, decoder.dictionary, embedding, projection)
        self.agreement_projection = _output_layer(width, words) if cfg.agreement == "kl" else None

        # The trainer's position, from which the criterion tells whether agreement has begun.
        self.num_updates = 0
        self.epoch: int | None = None

    @classmethod
    def add_args(cls, parser: ArgumentParser) -> None:
        super().add_args(parser)
        parser.add_argument(
            "--second-decoder",
            choices=["reverse", "forward"],
            help="forward is a control with the same cost and agreement, which sees no future",
        )
        parser.add_argument(
            "--agreement-layer", type=int, help="the paper's k (default: half the decoder's depth)"
        )
        parser.add_argument("--agreement", choices=["mse", "kl", "none"], help="Eq. 16 or Eq. 18")
        parser.add_argument(
            "--reverse-positions",
            choices=["left", "right"],
            help="the end from which the reverse decoder counts positions",
        )
        parser.add_argument(
            "--reverse-embeddings",
            choices=["share_input", "share_all", "separate"],
            help="what the two decoders share: input embedding, output layer too, or nothing",
        )
        parser.add_argument("--dropnet-rate", type=float, help="turns DropNet on, with this rate")

    def set_num_updates(self, num_updates: int) -> None:
        super().set_num_updates(num_updates)
        self.num_updates = num_updates

    def forward(
        self,
        src_tokens: Tensor,
        src_lengths: Tensor,
        prev_output_tokens: Tensor,
        target: Tensor | None = None,
        ntokens: int | None = None,
        **options: Any,
    ) -> Any:
        """A FunmtOutput if `target` is given, and otherwise what a plain Transformer returns."""
        if target is None:
            if self.training:
                raise ValueError("--arch funmt needs --criterion funmt to train its reverse side")
            return super().forward(src_tokens, src_lengths, prev_output_tokens, **options)

        real = real_places(target, ntokens)
        encoder_out = self.encoder(src_tokens, src_lengths=src_lengths)
        features, extra = self.decoder(prev_output_tokens, encoder_out, features_only=True)
        states = extra["inner_states"][self.cfg.agreement_layer].transpose(0, 1)
        return self.with_reverse_side(features, states, target, real, encoder_out)

    def with_reverse_side(
        self, features: Tensor, states: Tensor, target: Tensor, real: Tensor, encoder_out: Any
    ) -> FunmtOutput:
        """`states` are the output of forward layer k, and `real` the places of the real tokens."""
        f = at(states, real)
        r, reverse_features = self.reverse_decoder(target, real, encoder_out)
        forward = Prediction(at(features, real), self.decoder.output_projection.weight)
        reverse = Prediction(reverse_features, self.reverse_decoder.output_projection.weight)

        matched, future = self._as_post_norm(f), self._as_post_norm(r)
        if self.agreement_projection is not None:
            matched, future = self.agreement_projection(matched), reverse.logits
        return FunmtOutput(at(target, real), forward, reverse, f, r, matched, future)

    def _as_post_norm(self, states: Tensor) -> Tensor:
        """The paper's states leave a LayerNorm. Raw pre-norm ones would swamp the other losses."""
        if self.cfg.decoder.normalize_before:
            return nn.functional.layer_norm(states, states.shape[-1:])
        return states

    def make_generation_fast_(self, **options: Any) -> None:
        """fairseq calls this before it decodes."""
        self.reverse_decoder = self.agreement_projection = None  # type: ignore[assignment]
        super().make_generation_fast_(**options)


def _output_layer(width: int, words: int) -> nn.Linear:
    """Like fairseq's own: no bias, although Eqs. 8 and 14 show one."""
    layer = nn.Linear(width, words, bias=False)
    nn.init.normal_(layer.weight, std=width**-0.5)
    return layer


@register_model_architecture("funmt", "funmt")
def funmt_architecture(args: Namespace) -> None:
    set_defaults(args, parallel_encoder="stacked")
    parallel_attention_architecture(args)
    set_defaults(
        args,
        second_decoder="reverse",
        agreement_layer=args.decoder_layers // 2,
        agreement="mse",
        reverse_positions="left",
        reverse_embeddings="share_input",
        dropnet_rate=None,
    )
