"""A file's text, with the weights taken out.

A model is a few thousand lines of ops around a gigabyte of hex. The hex goes straight from the file to bytes, and the
lexer sees a short reference in its place.
"""

import mmap
import os
import re
from binascii import unhexlify
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from anyshape.errors import CompileError, Location

BLOB_MARK = "\0"
"""In a string, this and a number stand for the digits of that blob."""
_LONG_HEX = re.compile(rb'(?:dense<\s*"0x|:\s*"0x[0-9A-Fa-f]{8})(?=[0-9A-Fa-f]{256})')
"""Up to the data of a constant or of a resource, which starts with four bytes that give its alignment."""
LFS_POINTER = b"version https://git-lfs"
LFS_ADVICE = "this is a Git LFS pointer, not the data: fetch it with `git lfs pull`"
_NOT_MLIR_TEXT = {
    b"ML\xefR": "this is MLIR bytecode; convert it to text with `mlir-opt FILE -o FILE.mlir`",
    b"\x08": "this is not MLIR text; if it is an ONNX model, give it a name that ends in .onnx and use `anyshape`",
    LFS_POINTER: LFS_ADVICE,
    **dict.fromkeys([BOM_UTF16_LE, BOM_UTF16_BE], "the file is in UTF-16; save it as UTF-8"),
}
"""By how a file starts."""


class Source(NamedTuple):
    text: str
    file: str = "<string>"
    blobs: Sequence[bytes] = ()
    first_line: int = 1

    def between(self, start: int, end: int) -> str:
        """A part of the text, with its blobs written out again."""

        def digits(found: re.Match[str]) -> str:
            return self.blobs[int(found[1])].hex().upper() if int(found[1]) < len(self.blobs) else found[0]

        return re.sub(BLOB_MARK + "([0-9]{1,9})", digits, self.text[start:end])

    @staticmethod
    def decode(data: bytes | mmap.mmap, file: str) -> "Source":
        for magic, advice in _NOT_MLIR_TEXT.items():
            if data[: len(magic)] == magic:
                raise CompileError(advice, Location(file))
        pieces, blobs, kept, searched = [], [], 0, 0
        with memoryview(data) as view:
            while found := _LONG_HEX.search(data, searched):
                start = searched = found.end()
                if (end := data.find(b'"', start)) < 0:
                    break
                with suppress(ValueError), view[start:end] as digits:  # The parser reports bad hex.
                    blobs.append(unhexlify(digits))
                    pieces += [data[kept:start], f"{BLOB_MARK}{len(blobs) - 1}".encode()]
                    kept = searched = end
                    _release(data, start, end)
        text = b"".join([*pieces, data[kept:]]).decode("utf-8-sig", "surrogateescape")
        return Source(text, file, blobs)

    @staticmethod
    def of(text: str, file: str = "<string>") -> "Source":
        return Source.decode(text.encode(errors="surrogatepass"), file)

    @staticmethod
    def read(path: str | os.PathLike[str]) -> "Source":
        """Nothing in the result refers to the file, which may change afterwards."""
        file = os.fspath(path)
        try:
            with open(path, "rb") as stream:
                if not os.fstat(stream.fileno()).st_size:  # Pipes and empty files cannot be mapped.
                    return Source.decode(stream.read(), file)
                with mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
                    return Source.decode(data, file)
        except OSError as error:
            raise CompileError(f"cannot read the file: {error.strerror}", Location(file)) from None


def _release(data: bytes | mmap.mmap, start: int, end: int) -> None:
    """Unmap pages that have been decoded, so that the hex does not count toward this process's memory."""
    if isinstance(data, mmap.mmap):
        start -= start % mmap.PAGESIZE
        data.madvise(mmap.MADV_DONTNEED, start, end - start)
