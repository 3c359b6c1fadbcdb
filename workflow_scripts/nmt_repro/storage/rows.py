"""A row of whole numbers for each sentence, packed so that a record stays small and quick to open.

A record holds the rows as text, and they are unpacked only when they are used. So a table or a plan
pays nothing for the sentences of a large study. Format 1 has them as plain lists.
"""

import base64
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any

from pydantic_core import core_schema

if TYPE_CHECKING:
    from numpy.typing import NDArray


class Rows:
    def __init__(self, rows: "str | Rows | Iterable[Sequence[int]]") -> None:
        """Takes the rows themselves, or the text that `packed` returns."""
        self._text: str = ""
        self._lists: list[list[int]] = []
        if isinstance(rows, Rows):
            self._text, self._lists = rows._text, rows._lists
        elif isinstance(rows, str):
            self._text = rows
        else:
            self._lists = list(map(list, rows))

    def flat(self) -> "tuple[NDArray[Any], NDArray[Any]]":
        """Returns all values in one array, and the length of each row."""
        import numpy as np  # The driver opens records too, and starts sooner without it.

        if not self._text:
            values = np.fromiter(chain(*self._lists), np.int64)
            return values, np.fromiter(map(len, self._lists), np.int64)
        with np.load(io.BytesIO(base64.b64decode(self._text)), allow_pickle=False) as arrays:
            values, lengths = arrays["symbols"][arrays["codes"]], arrays["lengths"].astype(np.int64)
            for column, nearest in enumerate(arrays["nearest"], 1):
                values[column] += values[nearest]
        return values.T.ravel(), lengths

    def packed(self) -> str:
        """Returns a NumPy archive in base64.

        The counts of a sentence are close to each other. So where all rows are equally long, each
        column is stored as its difference from the nearest earlier one, which halves the size.
        """
        import numpy as np

        if self._text:
            return self._text
        (values, lengths), nearest = self.flat(), []
        if len(set(lengths)) == 1:
            columns = values.reshape(len(lengths), -1).T
            values = columns.copy()
            for number, column in enumerate(columns[1:], 1):
                nearest.append(np.abs(columns[:number] - column).sum(axis=1).argmin())
                values[number] -= columns[nearest[-1]]
        symbols, codes = np.unique(values, return_inverse=True)
        np.savez_compressed(
            archive := io.BytesIO(),
            symbols=symbols,
            codes=codes.reshape(values.shape).astype(np.min_scalar_type(len(symbols))),
            lengths=lengths.astype(np.min_scalar_type(lengths.max(initial=0))),
            nearest=np.array(nearest, np.int64),
        )
        return base64.b64encode(archive.getvalue()).decode()

    def table(self) -> "NDArray[Any]":
        """Returns rows of equal length as a matrix."""
        values, lengths = self.flat()
        return values.reshape(len(lengths), -1)

    def __iter__(self) -> Iterator[list[int]]:
        values, lengths = self.flat()
        for end, length in zip(lengths.cumsum(), lengths, strict=True):
            yield values[end - length : end].tolist()

    def __len__(self) -> int:
        return len(self.flat()[1])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Rows | list) and list(self) == list(other)

    @classmethod
    def __get_pydantic_core_schema__(cls, _source: Any, _handler: Any) -> core_schema.CoreSchema:
        lists = core_schema.list_schema(core_schema.list_schema(core_schema.int_schema()))
        given = [core_schema.str_schema(), core_schema.is_instance_schema(cls), lists]
        return core_schema.no_info_after_validator_function(
            cls,
            core_schema.union_schema(given),  # type: ignore[arg-type]
            serialization=core_schema.plain_serializer_function_ser_schema(
                lambda rows: cls(rows).packed(), when_used="json"
            ),
        )
