"""FUNMT's reverse decoder (section 3.2): column j predicts t_j from the tokens after it.

For the target `a b c`:

    label            a          b        c       </s>
    r_j has seen     b c </s>   c </s>   </s>    nothing

Mirroring the attention mask would leave a padding row with no key to attend to, and its NaN would
spread. So each sentence is mirrored within its own length, run through fairseq's ordinary causal
decoder, and mirrored back.

With `--second-decoder forward` nothing is mirrored, so r_j has seen the same tokens as f_j. That
control keeps FUNMT's parameters, cost and agreement, and takes away only the future.
"""

from typing import Any

import torch
from fairseq.data import Dictionary
from fairseq.models.transformer import TransformerConfig, TransformerDecoderBase
from torch import Tensor, nn

from ..targets import BOS, inputs_for, mirror
from ..tuned.loss import at


class MirroredPositions(nn.Module):
    """Gives the tokens of a mirrored sentence the positions that they had before."""

    def __init__(self, positions: nn.Module, padding_idx: int) -> None:
        super().__init__()
        self.positions = positions
        self.padding_idx = padding_idx

    def forward(self, tokens: Tensor, incremental_state: None = None) -> Tensor:
        return mirror(self.positions(tokens), tokens.ne(self.padding_idx))


class ReverseDecoder(TransformerDecoderBase):
    embed_positions: nn.Module | None

    def __init__(
        self,
        cfg: TransformerConfig,
        dictionary: Dictionary,
        embed_tokens: nn.Embedding,
        output_projection: nn.Linear,
    ) -> None:
        super().__init__(cfg, dictionary, embed_tokens, output_projection=output_projection)
        self.is_mirrored = cfg.second_decoder == "reverse"
        if self.is_mirrored and cfg.reverse_positions == "left" and self.embed_positions:
            self.embed_positions = MirroredPositions(self.embed_positions, self.padding_idx)

    def forward(
        self, target: Tensor, positions: Tensor, encoder_out: dict[str, Any]
    ) -> tuple[Tensor, Tensor]:
        """Returns the last layer's output at `positions`, before and after any final norm."""
        if self.is_mirrored:
            real = target.ne(self.padding_idx)
            numbers = torch.arange(real.numel(), device=real.device).view_as(real)
            target, positions = mirror(target, real), at(mirror(numbers, real), positions)
        features, extra = self.extract_features(inputs_for(target, BOS), encoder_out)
        return at(extra["inner_states"][-1].transpose(0, 1), positions), at(features, positions)
