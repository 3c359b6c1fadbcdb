"""Opens a .zst file. zstandard's own reader takes one that is cut off for a shorter, whole one."""

import io
from collections.abc import Iterator
from typing import IO, Any

import zstandard

_BLOCK = 512  # bytes, which unpack to 16 MB at most


def open_zstd(file: Any, mode: str = "rb", **options: Any) -> IO[Any]:
    """To read a stream, or to write a path."""
    if mode == "rb":
        return io.BufferedReader(_Reader(file))
    return zstandard.open(file, mode, **options)


class _Reader(io.RawIOBase):
    def __init__(self, stream: IO[bytes]) -> None:
        self.blocks, self.rest = _unpacked(stream), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self.rest = self.rest or memoryview(next(filter(None, self.blocks), b""))
        size = min(len(buffer), len(self.rest))
        buffer[:size], self.rest = self.rest[:size], self.rest[size:]
        return size


def _unpacked(stream: IO[bytes]) -> Iterator[bytes]:
    decompressor, block = zstandard.ZstdDecompressor(), b""
    while block := block or stream.read(_BLOCK):
        frame = decompressor.decompressobj()
        yield frame.decompress(block)
        while not frame.eof:
            if not (block := stream.read(_BLOCK)):
                raise EOFError("it is cut off")
            yield frame.decompress(block)
        block = frame.unused_data
