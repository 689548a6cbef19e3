"""Reading multipart forms.

Starlette's own reader refuses a file name of more than about 4,000 bytes, and its temporary files
have no name by which a sandbox could open them.
"""

import io
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, cast

from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData, UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import Request

from app.unknown_parameters import refuse_unknown
from pagehound.errors import BadInput, TooLarge
from pagehound.imaging.sources import Source
from pagehound.store.blobs import SMALL_FILE_BYTES

MAX_FILES = 1000
MAX_FIELD_BYTES = 16 * 2**20

_MAX_FIELDS = 100
_MAX_HEADER_BYTES = 2**16
_BYTES_IN_MEMORY = 4 * SMALL_FILE_BYTES
"""Of all the files of one request."""


class _SentFile(UploadFile):
    def __init__(self, filename: str, source: Source) -> None:
        super().__init__(io.BytesIO(), filename=filename)
        self.source = source

    async def close(self) -> None:
        if isinstance(self.source, Path):
            self.source.unlink(missing_ok=True)


def source_of(upload: UploadFile) -> Source:
    """A file of a form. If it is large, it is on disk until the request has been answered."""
    return cast("_SentFile", upload).source


class FormRequest(Request):
    def __init__(self, request: Request, fields: Sequence[str]) -> None:
        super().__init__(request.scope, request.receive)
        self._fields = fields

    async def form(self, **limits: Any) -> FormData:  # type: ignore[override]
        media_type, options = parse_options_header(self.headers.get("content-type"))
        if media_type != b"multipart/form-data":
            return await super().form(**limits)
        form = _Form()
        try:
            parser = form.parser(options.get(b"boundary", b""))
            async for chunk in self.stream():
                if form.writes_to_disk:
                    await run_in_threadpool(parser.write, chunk)
                else:
                    parser.write(chunk)
            if not form.is_whole:
                raise FormParserError("It ends before its last boundary.")
            refuse_unknown((name for name, _ in form.items), self._fields, "form field")
        except BaseException as error:
            await form.discard()
            if isinstance(error, FormParserError):
                raise HTTPException(400, f"The multipart form is malformed: {error}") from None
            raise
        return FormData(form.items)


class _Form:
    """Collects the parts that the parser reports."""

    def __init__(self) -> None:
        self.items: list[tuple[str, str | UploadFile]] = []
        self.is_whole = False
        self._files = self._held = 0
        self._begin_part()

    @property
    def writes_to_disk(self) -> bool:
        return not isinstance(self._content, io.BytesIO)

    def parser(self, boundary: bytes) -> MultipartParser:
        return MultipartParser(
            boundary,
            {
                "on_part_begin": self._begin_part,
                "on_header_field": lambda data, start, end: self._name.extend(data[start:end]),
                "on_header_value": lambda data, start, end: self._value.extend(data[start:end]),
                "on_header_end": self._end_header,
                "on_part_data": lambda data, start, end: self._add(data[start:end]),
                "on_part_end": self._end_part,
                "on_end": lambda: setattr(self, "is_whole", True),
            },
            max_header_size=_MAX_HEADER_BYTES,
        )

    async def discard(self) -> None:
        if self.writes_to_disk:
            Path(self._content.name).unlink(missing_ok=True)
            with suppress(OSError):  # On a full disk, what it still buffers cannot be written.
                self._content.close()
        await FormData(self.items).close()

    def _begin_part(self) -> None:
        self._name, self._value = bytearray(), bytearray()
        self._disposition: dict[bytes, bytes] = {}
        self._content: IO[bytes] = io.BytesIO()

    def _end_header(self) -> None:
        if self._name.lower() == b"content-disposition":
            self._disposition = parse_options_header(bytes(self._value))[1]
        self._name, self._value = bytearray(), bytearray()

    def _add(self, data: bytes) -> None:
        size = self._content.tell() + len(data)
        if b"filename" not in self._disposition:
            if size > MAX_FIELD_BYTES or self._held + size > _BYTES_IN_MEMORY + 2 * MAX_FIELD_BYTES:
                raise TooLarge(f"A form's fields may have at most {MAX_FIELD_BYTES // 2**20} MiB.")
        elif isinstance(held := self._content, io.BytesIO) and (
            size > SMALL_FILE_BYTES or self._held + size > _BYTES_IN_MEMORY
        ):
            self._content = tempfile.NamedTemporaryFile(delete=False)  # noqa: SIM115
            self._content.write(held.getvalue())
        self._content.write(data)

    def _end_part(self) -> None:
        with self._content as file:
            content: Source = file.getvalue() if isinstance(file, io.BytesIO) else Path(file.name)
        self._held += len(content) if isinstance(content, bytes) else 0
        name = self._disposition.get(b"name", b"").decode(errors="replace")
        if (filename := self._disposition.get(b"filename")) is not None:
            self.items.append((name, _SentFile(filename.decode(errors="replace"), content)))
            self._files += 1
        elif isinstance(content, bytes):
            try:
                self.items.append((name, content.decode()))
            except UnicodeDecodeError:
                raise BadInput(f"The field `{name}` is not UTF-8. Send it as UTF-8.") from None
        if self._files > MAX_FILES or len(self.items) - self._files > _MAX_FIELDS:
            raise TooLarge(f"A request may have at most {MAX_FILES:,} files. Send fewer at a time.")
