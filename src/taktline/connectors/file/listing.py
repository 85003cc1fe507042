"""Finds the files that a path stands for."""

import glob
import os
import re
import stat
from contextlib import suppress
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

from taktline.connectors.file.reading import open_content
from taktline.model.errors import InputError, nearest
from taktline.model.source import InputFile

_PATTERN = re.compile(r"[*?\[]")
_TEMPORARY = re.compile(
    r"^(\.|~\$|#.*#$|(thumbs\.db|desktop\.ini|_success)$)"
    r"|(~|\.(tmp|temp|part|partial|filepart|crdownload|swp|lock))$",
    re.IGNORECASE,
)


def list_files(path: Path, required: bool) -> list[InputFile]:
    """The files at a path, in a folder or under a pattern, in natural order."""
    try:
        files = [file for name in sorted(_names(path), key=_natural) if (file := _listed(name))]
        if not files and (required or not _may_fill(path)):
            raise InputError(_why_none(path))
    except OSError as error:
        raise InputError(
            f"cannot read {error.filename or path}: {error.strerror}. Check the permissions."
        ) from error
    return files


def stands_for(path: Path, file: Path) -> bool:
    """Whether a path, folder or pattern takes in a file, which need not exist yet."""
    (folder, pattern), file = _split(path), file.resolve()
    if path.resolve() == file or (path.is_dir() and path.resolve() == file.parent):
        return True
    below = file.is_relative_to(folder := folder.resolve())
    return below and _matches(Path(pattern).parts, file.relative_to(folder).parts)


def _matches(pattern: tuple[str, ...], parts: tuple[str, ...]) -> bool:
    if not pattern or not parts:
        return not parts and set(pattern) <= {"**"}
    if pattern[0] == "**":
        return _matches(pattern[1:], parts) or _matches(pattern, parts[1:])
    return fnmatch(parts[0], pattern[0]) and _matches(pattern[1:], parts[1:])


def _names(path: Path) -> list[str]:
    if path.is_dir():
        with suppress(FileNotFoundError), os.scandir(path) as entries:
            return [entry.path for entry in entries if not _TEMPORARY.search(entry.name)]
    folder, pattern = _split(path)
    if not _PATTERN.search(pattern):
        return [str(path)]
    # Path.glob would also enter hidden folders.
    found = glob.glob(f"{glob.escape(str(folder))}{os.sep}{pattern}", recursive=True)  # noqa: PTH207
    asked_for = _TEMPORARY.search(path.name)
    return [name for name in set(found) if asked_for or not _TEMPORARY.search(Path(name).name)]


def _split(path: Path) -> tuple[Path, str]:
    """The longest part of a path that exists, and the rest."""
    there = next((part for part in (path, *path.parents) if part.exists()), Path(path.anchor))
    return there, str(path.relative_to(there))


def _natural(name: str) -> tuple[list[str | int], str]:
    parts = re.split(r"([0-9]+)", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def _listed(name: str) -> InputFile | None:
    path = Path(name)
    try:
        status = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    if not stat.S_ISREG(status.st_mode):
        return None
    stamp = f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    return InputFile(name, status.st_size, stamp, partial(open_content, path))


def _may_fill(path: Path) -> bool:
    return path.is_dir() or path.is_file() or not path.exists()


def _why_none(path: Path) -> str:
    there, rest = _split(path)
    if not there.is_dir():
        what = "a file, not a folder" if there.is_file() else "not a regular file"
        return f"{there} is {what}. Name a file that is saved on a disk."
    names = [entry.name for entry in there.iterdir() if not entry.name.startswith(".")]
    if there == path:
        below = any((path / name).is_dir() for name in names)
        remedy = f'For those in its folders, write "{path / "**"}".' if below else "Add some."
        return f"the folder {path} has no files to read. {remedy}"
    cause = f"no file matches {path}" if _PATTERN.search(rest) else f"there is no file {path}"
    hint = nearest(Path(rest).parts[0], names) if names else f"The folder {there} is empty."
    return f"{cause}. {hint}"
