"""With `max_seeds`, a comparison gets up to three looks, at seeds that are fixed beforehand."""

import math
from collections.abc import Sequence


def planned_looks(seeds: Sequence[int], max_seeds: int | None) -> list[list[int]]:
    """The seeds of each look: those given, all, and between them their geometric mean in number."""
    most = max(max_seeds or 0, len(seeds))
    every = [*seeds, *(max(seeds, default=0) + 1 + added for added in range(most - len(seeds)))]
    counts = {len(seeds), round(math.sqrt(len(seeds) * most)), most}
    return [every[:count] for count in sorted(counts)]
