"""A plain Transformer that writes from the last subword to the first."""

from torch import Tensor

from ..method import Method, Terms
from ..targets import backwards
from ..tuned.decoder import Memory
from ..tuned.search import BeamSearch, Found


class Model(Method):
    def objective(self, target: Tensor, memories: list[Memory], drafts: list[Tensor]) -> Terms:
        return super().objective(backwards(target), memories, drafts)

    def translate(self, memories: list[Memory], search: BeamSearch) -> list[Found]:
        return [found.reversed() for found in super().translate(memories, search)]
