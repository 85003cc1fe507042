"""Finding out what a source holds."""

import os

from taktline.inspection.findings import Inspection
from taktline.inspection.proposal import pipeline_text
from taktline.inspection.sources import source_at
from taktline.inspection.tables import tables_of


def inspect(
    where: str | os.PathLike[str], /, topic: str | None = None, seconds: float = 5
) -> Inspection:
    """Look at the start of a file, folder or pattern, or listen at a URL. Nothing is stored.

    A broker's topic is the URL's path, or `topic`. It is heard for at most `seconds`, in a session
    of its own. What the data cannot settle is in each table's `questions`.
    """
    source, read = source_at(os.fspath(where), topic)
    tables = tables_of(source, seconds)
    return Inspection(source.address(), tables, pipeline_text(read, tables))
