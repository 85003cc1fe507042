"""Finding out what a source holds."""

import os

from taktline.inspection.findings import Inspection
from taktline.inspection.proposal import pipeline_text
from taktline.inspection.sources import source_at
from taktline.inspection.tables import tables_of
from taktline.model.errors import PipelineError
from taktline.model.format import Format
from taktline.model.options import OptionError
from taktline.spec.document import Document


def inspect(
    where: str | os.PathLike[str],
    /,
    topic: str | None = None,
    seconds: float = 5,
    read_as: object = None,
) -> Inspection:
    """Look at the start of a file, folder or pattern, or listen at a URL. Nothing is stored.

    A broker's topic is the URL's path, or `topic`. It is heard for at most `seconds`, in a session
    of its own. What the data cannot settle is in each table's `questions`. `read_as` is a format
    as a pipeline writes it, for answers to those and for formats that need a schema.
    """
    source, read = source_at(os.fspath(where), topic)
    try:
        entry = Document("--read-as", read_as).parse() if isinstance(read_as, str) else read_as
        format = None if entry is None else Format.build(entry)
    except OptionError as error:
        raise PipelineError(f"--read-as: {error}") from None
    tables = tables_of(source, seconds, format)
    return Inspection(source.address(), tables, pipeline_text(read, tables))
