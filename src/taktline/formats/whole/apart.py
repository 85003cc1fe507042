"""Reads files in a process of its own, with a cap on memory and time.

Compiled readers allocate whatever a damaged file claims, and end their process if they cannot.
No check of ours could foresee every such claim, so it is not our process that they end.
"""

import atexit
import io
import os
import pickle
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, BinaryIO, TypeAlias

from taktline.model.errors import InputError, Unavailable

Content: TypeAlias = Path | bytes

MAX_UNPACKED = 4 * 2**30
_SMALL = 8 * 2**20
_PATIENCE = 30
"""The CPU seconds for one piece, and one more for each MiB of the file."""

_SETTINGS = {
    # Each thread reserves memory, which counts against the cap.
    "POLARS_MAX_THREADS": str(min(os.cpu_count() or 1, 4)),
    "OPENBLAS_NUM_THREADS": "1",
    # Fresh pages for each piece would take a third of the time.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**27),
    "POLARS_UNKNOWN_EXTENSION_TYPE_BEHAVIOR": "load_as_storage",
    "RUST_BACKTRACE": "0",
}
_START = f"import sys; sys.path[:] = sys.argv[1:]; import {__name__} as apart; apart.serve()"
_idle: list["subprocess.Popen[bytes]"] = []


def read_apart(reader: str, kind: str, file: BinaryIO, *arguments: object) -> Iterator[Any]:
    """What the generator `module:function` of this package yields for a file's `Content`.

    Whatever goes wrong in it is an InputError about a file of this `kind`.
    """
    with _content(file) as (content, size):
        memory = min(2**30 + 64 * size, 8 * 2**30)
        process, reusable = _process(), False
        assert process.stdin and process.stdout
        try:
            request = (reader, kind, memory, _PATIENCE + (size >> 20), content, arguments)
            pickle.dump(request, process.stdin)
            process.stdin.flush()
            while isinstance(answer := pickle.load(process.stdout), tuple):
                yield answer[0]
            reusable = size <= _SMALL
        except (EOFError, OSError, pickle.UnpicklingError):
            if sys.platform != "win32" and process.wait() in (1, -signal.SIGKILL):
                raise Unavailable(f"the process that reads {kind} files was ended.") from None
            answer = _too_much(kind, memory)
        finally:
            if reusable and not _idle:
                _idle.append(process)
            else:
                _end(process)
    if answer:
        raise InputError(answer)


def opened(content: Content) -> BinaryIO:
    """A handle on the bytes."""
    return io.BytesIO(content) if isinstance(content, bytes) else content.open("rb")


def broken(kind: str, cause: object) -> InputError:
    """The error for a file that its library cannot read."""
    line = str(cause).strip().partition("\n")[0].rstrip(".")[:200] or type(cause).__name__
    return InputError(
        f"it is not a complete {kind} file ({line}). Copy it again, or set another format."
    )


def serve() -> None:
    """Answer each request with its pieces in tuples, then with an error's text or None."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a clean stop still needs the file at hand
    with os.fdopen(os.dup(1), "wb") as answers, suppress(EOFError, BrokenPipeError):
        _end_with_parent()
        while True:
            for answer in _answers(*pickle.load(sys.stdin.buffer)):
                pickle.dump(answer, answers, pickle.HIGHEST_PROTOCOL)
                answers.flush()


def _end_with_parent() -> None:
    """Nobody reads our standard error, so it signals only once: when the parent's end is closed.

    On Linux that ends this process even while compiled code runs. Elsewhere its next answer does.
    """
    if sys.platform == "linux":
        import fcntl

        lifeline = os.dup(2)
        signal.signal(signal.SIGIO, signal.SIG_DFL)
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    for output in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), output)


def _answers(
    reader: str, kind: str, memory: int, seconds: int, content: Content, arguments: tuple[Any, ...]
) -> Iterator[object]:
    read = resolve_name(f"{__package__}.{reader}")
    try:
        _limit(memory, seconds)
        for piece in read(content, *arguments):
            yield (piece,)
            _limit(memory, seconds)
    except GeneratorExit:
        raise
    except MemoryError:
        yield _too_much(kind, memory)
    except BaseException as error:  # a panic is no Exception
        yield str(error if isinstance(error, InputError) else broken(kind, error))
    else:
        yield None


def _limit(memory: int, seconds: int) -> None:
    if sys.platform != "win32":
        import resource

        signal.setitimer(signal.ITIMER_PROF, seconds)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(ValueError):  # a lower limit is in force
            most = resource.getrlimit(resource.RLIMIT_DATA)[1]
            resource.setrlimit(resource.RLIMIT_DATA, (memory, most))


def _too_much(kind: str, memory: int) -> str:
    return (
        f"it is a damaged {kind} file, or one that unpacks beyond the limit of "
        f"{memory / 2**30:.1f} GiB of memory. Copy it again, or save it in smaller parts."
    )


@contextmanager
def _content(file: BinaryIO) -> Iterator[tuple[Content, int]]:
    """The file as another process can reach it, and its size."""
    raw = getattr(file, "raw", file)
    with ExitStack() as stack:
        if isinstance(raw, io.FileIO) and isinstance(raw.name, str | Path) and raw.seekable():
            yield Path(raw.name).resolve(), os.fstat(raw.fileno()).st_size
            return
        blocks = iter(partial(file.read, _SMALL), b"")
        first, second = next(blocks, b""), next(blocks, b"")
        if not second:
            yield first, len(first)
            return
        path = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "copy"
        with path.open("wb") as copy:
            copy.writelines([first, second])
            for block in blocks:
                if copy.tell() > MAX_UNPACKED:
                    raise InputError("it unpacks to more than 4 GiB. Unpack it first.")
                copy.write(block)
        yield path, path.stat().st_size


def _process() -> "subprocess.Popen[bytes]":
    with suppress(IndexError):
        while (process := _idle.pop()).poll() is not None:
            _end(process)
        return process
    return subprocess.Popen(
        [sys.executable, "-c", _START, *sys.path],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=os.environ | _SETTINGS,
        start_new_session=True,
    )


def _end(process: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError), process:
        process.kill()


@atexit.register
def _end_idle() -> None:
    while _idle:
        _end(_idle.pop())
