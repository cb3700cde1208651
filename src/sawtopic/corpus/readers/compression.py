"""Reading and decompressing files within the size limits."""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
import sys
import zipfile
import zlib
from collections.abc import Generator, Iterator
from contextlib import contextmanager, nullcontext
from itertools import islice
from pathlib import Path
from typing import IO, Any

from sawtopic.corpus.limits import MAX_COMPRESSION_RATIO, check_compression_ratio, check_file_size
from sawtopic.errors import InputError
from sawtopic.stores.temporary_file import TemporaryFile

STANDARD_INPUT = Path("-")
ZIP_SIGNATURE, OLE_SIGNATURE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
CHUNK_BYTES = 12_000_000
COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz")
CODECS: dict[str, tuple[tuple[bytes, ...], Any]] = {
    "gzip": ((b"\x1f\x8b",), gzip),
    "bzip2": (tuple(b"BZh%d1AY" % level for level in range(1, 10)), bz2),
    "xz": ((b"\xfd7zXZ\x00",), lzma),
}
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError)


def strip_compression_suffix(path: Path) -> Path:
    """Return ``path`` without a final ``.gz``, ``.bz2`` or ``.xz``."""
    return path.with_suffix("") if path.suffix.lower() in COMPRESSED_SUFFIXES else path


def get_format_suffix(path: Path) -> str:
    return strip_compression_suffix(path).suffix.lower()


def _find_codec(head: bytes) -> str | None:
    return next((name for name, (starts, _) in CODECS.items() if head.startswith(starts)), None)


@contextmanager
def open_decompressed(file: io.BufferedReader[Any], name: str) -> Iterator[IO[bytes]]:
    """Yield a decompressed stream. The codec is detected from the file's signature."""
    codec = _find_codec(file.peek(8))
    if codec is None:
        yield file
        return
    try:
        yield CODECS[codec][1].open(file)
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"{name} is a truncated or corrupt {codec} file: {error}.") from error


class FileBytes:
    """A re-iterable of decompressed chunks from a file, a pipe or standard input (``-``)."""

    def __init__(self, path: Path) -> None:
        self.path, self.name = path, get_display_name(path)
        self.is_file, self.is_compressed = path != STANDARD_INPUT and path.is_file(), False
        self.stored_size = 0  # the bytes read so far, before decompression
        self._is_size_checked = not self.is_file  # a pipe cannot be read twice
        self._remaining_chunks = self._read_chunks()
        self.head = self._read_small_file() or next(self._remaining_chunks, b"")
        self.is_single_chunk = len(self.head) < CHUNK_BYTES
        self._copy = None if self.is_file or self.is_single_chunk else TemporaryFile()
        if self._copy is None:
            self._remaining_chunks.close()  # do not keep a directory's files open until collection
        elif self.is_compressed:
            for chunk in self._remaining_chunks:  # checks the size limit before parsing
                self._copy.write(chunk)

    def __iter__(self) -> Iterator[bytes]:
        yield self.head
        if self._copy is None:
            yield from () if self.is_single_chunk else islice(self._read_chunks(), 1, None)
            return
        for start in range(0, self._copy.size, CHUNK_BYTES):
            yield self._copy.read(start, CHUNK_BYTES)
        for chunk in self._remaining_chunks:
            self._copy.write(chunk)
            yield chunk

    @property
    def is_container(self) -> bool:
        """Whether the content is a ZIP or OLE container, as Office files are."""
        return self.head.startswith((ZIP_SIGNATURE, OLE_SIGNATURE))

    def read_all(self) -> bytes:
        is_unread = self.is_file and not self.is_single_chunk
        check_file_size(self.path.stat().st_size if is_unread else 0, self.name)
        data = io.BytesIO()
        for chunk in self:
            data.write(chunk)
            check_file_size(data.tell(), self.name)
        return data.getvalue()

    def _read_small_file(self) -> bytes | None:
        """Read an uncompressed file of one chunk without buffers, which a directory repeats."""
        if not self.is_file or self.path.stat().st_size >= CHUNK_BYTES:
            return None
        data = self.path.read_bytes()
        if len(data) >= CHUNK_BYTES or _find_codec(data):
            return None
        self.stored_size = len(data)
        return data

    def _read_chunks(self) -> Generator[bytes, None, None]:
        is_stdin = self.path == STANDARD_INPUT
        with nullcontext(sys.stdin.buffer) if is_stdin else self.path.open("rb") as file:
            counter, byte_count, chunk_offset = _CountingReader(file), 0, 0
            with open_decompressed(buffered := io.BufferedReader(counter), self.name) as stream:
                self.is_compressed = stream is not buffered
                while chunk := stream.read(CHUNK_BYTES):
                    check_compression_ratio(
                        byte_count := byte_count + len(chunk), counter.read_count, self.name
                    )
                    self.stored_size = max(self.stored_size, counter.read_count)
                    if len(chunk) > MAX_COMPRESSION_RATIO * (counter.read_count - chunk_offset):
                        self._check_size()
                    chunk_offset = counter.read_count
                    yield chunk

    def _check_size(self) -> None:
        """Decompress the whole file once ahead of the parser, which is far slower.

        Only a file with a chunk above ``MAX_PACKING`` can exceed the limit, so others skip this.
        """
        if not self._is_size_checked:
            self._is_size_checked = True
            for _ in self._read_chunks():
                pass


class _CountingReader(io.RawIOBase):
    """Counts the bytes read, since a pipe does not support ``tell``."""

    def __init__(self, file: Any) -> None:
        self.file, self.read_count = file, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = self.file.readinto(buffer)
        self.read_count += size
        return size


def read_bytes(path: Path) -> bytes:
    return FileBytes(path).read_all()


def get_display_name(path: Path) -> str:
    return "standard input" if path == STANDARD_INPUT else str(path)


@contextmanager
def open_zip_archive(data: bytes, name: str) -> Iterator[zipfile.ZipFile]:
    """Open a ZIP archive and check its size. No member can be read past its declared size."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as zip_file:
            byte_count = sum(member.file_size for member in zip_file.infolist())
            check_file_size(byte_count, name)
            check_compression_ratio(byte_count, len(data), name)
            yield zip_file
    except InputError:
        raise
    except ZIP_ERRORS as error:
        raise InputError(f"{name} is corrupt or does not match its suffix: {error}.") from error
