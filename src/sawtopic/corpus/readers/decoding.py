"""Encoding detection and incremental decoding."""

from __future__ import annotations

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from sawtopic.corpus.limits import check_field_length
from sawtopic.corpus.readers.compression import FileBytes, read_bytes
from sawtopic.errors import InputError

# With all code pages as candidates, chardet mistakes short Western texts for legacy encodings.
ENCODINGS = [
    *("utf-8", "utf-8-sig", "utf-16", "utf-32", "cp874", "koi8-r", "mac-roman"),
    *(f"cp{number}" for number in range(1250, 1258)),
    *("gb18030", "big5", "cp932", "euc-jp", "cp949"),
]
CONTROL_BYTES = bytes({*range(32)} - {*b"\t\n\v\f\r"})  # a sign of UTF-16 or of binary data


def iter_lines(text: str) -> Iterator[str]:
    """Iterate over lines with their terminators. ``splitlines`` also splits at form feeds."""
    return io.StringIO(text, newline="")


class DecodedText:
    """A file's text, re-iterable in chunks. ``head`` is the first chunk."""

    def __init__(self, data: FileBytes, encoding: str | None) -> None:
        self.data, self.read_count, self.is_single_chunk = data, 0, data.is_single_chunk
        head = data.head if self.is_single_chunk else _trim_partial_character(data.head)
        self.head, self.encoding = decode_bytes(
            head, encoding, data.name, final=self.is_single_chunk
        )
        # ASCII is valid in every candidate, so the first non-ASCII chunk decides the encoding.
        self._is_undecided = encoding is None and self.encoding == "utf-8" and head.isascii()

    def iter_chunks(self, delimiters: str = "\n\r") -> Iterator[str]:
        """Yield chunks that end with one of ``delimiters`` or at the end of the file."""
        pending: list[str] = []
        for decoded_chunk in () if self.is_single_chunk else self._decode_chunks():
            # A final carriage return may be followed by a line feed in the next chunk.
            if split_index := 1 + max(
                decoded_chunk.rfind(delimiter, 0, len(decoded_chunk) - (delimiter == "\r"))
                for delimiter in delimiters
            ):
                decoded_text, pending = (
                    "".join([*pending, decoded_chunk[:split_index]]),
                    [decoded_chunk[split_index:]],
                )
                self.read_count += len(decoded_text)
                yield decoded_text
            else:
                pending.append(decoded_chunk)
                check_field_length(sum(map(len, pending)), self.data.name)
        if remainder := self.head if self.is_single_chunk else "".join(pending):
            self.read_count += len(remainder)
            yield remainder

    def iter_lines(self) -> Iterator[str]:
        self.read_count = 0
        return chain.from_iterable(map(iter_lines, self.iter_chunks()))

    def _decode_chunks(self) -> Iterator[str]:
        decoder, chunk_index = _make_decoder(self.encoding), 0
        try:
            for chunk_index, chunk in enumerate(self.data):
                if self._is_undecided and not (sample := _trim_partial_character(chunk)).isascii():
                    buffered = decoder.getstate()[0]
                    self.encoding = decode_bytes(buffered + sample, None, self.data.name)[1]
                    decoder, chunk = _make_decoder(self.encoding), buffered + chunk
                    self._is_undecided = False
                text = decoder.decode(chunk)
                yield text if chunk_index else text.removeprefix("\ufeff")
            yield decoder.decode(b"", final=True)
        except UnicodeError as error:
            raise InputError(
                f"Cannot read {self.data.name} as {self.encoding} beyond its first "
                f"{chunk_index * len(self.data.head):,} bytes: {error}. Save it in one encoding."
            ) from error


def _make_decoder(encoding: str) -> codecs.IncrementalDecoder:
    return codecs.getincrementaldecoder(encoding)()


def _trim_partial_character(chunk: bytes) -> bytes:
    """Truncate ``chunk`` at a character boundary of UTF-8, UTF-16 and UTF-32."""
    offsets = range((len(chunk) - 2) // 4 * 4, 0, -4)
    is_continuation = re.compile(rb"[\x80-\xbf]|.?[\xdc-\xdf]", re.DOTALL).match
    return chunk[: next((offset for offset in offsets if not is_continuation(chunk, offset)), None)]


def is_unicode(data: bytes) -> bool:
    """Whether ``data`` has a BOM or non-ASCII UTF-8, which overrides a declared code page."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return True
    try:
        return not _make_decoder("utf-8").decode(data).isascii()
    except UnicodeDecodeError:
        return False


def read_text(path: Path, encoding: str | None) -> str:
    return decode_bytes(read_bytes(path), encoding, str(path))[0]


def decode_bytes(
    data: bytes, encoding: str | None, name: str, final: bool = True
) -> tuple[str, str]:
    """Return the text and its encoding. Unless ``final``, ``data`` may end mid-character."""
    if encoding is not None:
        try:
            text = data.decode(encoding, "strict" if final else "ignore")
            return text.removeprefix("\ufeff"), encoding
        except (LookupError, UnicodeError) as error:
            raise InputError(f"Cannot read {name} as {encoding}: {error}.") from error
    if len(data.translate(None, CONTROL_BYTES)) == len(data):
        with suppress(UnicodeError):  # detection takes far longer than reading a small file
            return data.decode().removeprefix("\ufeff"), "utf-8"
    import chardet

    detection = chardet.detect(data, include_encodings=ENCODINGS, max_bytes=len(data) + 1)
    detected = detection["encoding"]
    hint = "Name its encoding with --encoding (encoding=), or save it as UTF-8."
    if detected is None:
        raise InputError(f"{name} is not text in a detectable encoding. {hint}")
    encoding = "utf-8" if data.isascii() else codecs.lookup(detected).name.removesuffix("-sig")
    try:
        text = data.decode(encoding, "strict" if final else "ignore")
    except UnicodeError as error:
        raise InputError(f"Cannot read {name} as {encoding}: {error}. {hint}") from error
    return text.removeprefix("\ufeff"), encoding
