"""Which folder holds the lake and all state."""

import os
from pathlib import Path

from taktline.model.errors import StateError


def data_folder(given: str | os.PathLike[str] | None) -> Path:
    """The given folder, or `$TAKTLINE_DATA`, or `taktline-data` in the working folder."""
    return Path(given or os.environ.get("TAKTLINE_DATA") or "taktline-data").expanduser().absolute()


def existing_data_folder(given: str | os.PathLike[str] | None) -> Path:
    """The same for reading, where a folder that is not there is a mistake, not an empty lake."""
    if not (folder := data_folder(given)).is_dir():
        raise StateError(
            f"there is no data folder {folder}. Run a pipeline first, or name its folder with "
            "--data or TAKTLINE_DATA."
        )
    return folder
