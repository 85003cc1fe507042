"""Opening the lake."""

import os

from taktline.lake.query import Lake
from taktline.services.folder import existing_data_folder


def open_lake(data: str | os.PathLike[str] | None = None) -> Lake:
    """The lake in a data folder. It can be queried while pipelines write to it."""
    return Lake(existing_data_folder(data))
