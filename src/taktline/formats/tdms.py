"""LabVIEW TDMS."""

from collections.abc import Collection, Iterator
from typing import Any, BinaryIO

from taktline.formats.whole.apart import read_apart
from taktline.formats.whole.decoder import TypedDecoder, limits, table_names
from taktline.model.batch import Field
from taktline.model.format import Decoded, Decoder, Format
from taktline.model.options import Settings
from taktline.model.units import known_unit


class Tdms(Format):
    """The files of LabVIEW, DIAdem and NI-DAQmx. Read only, in pieces; a stopped run goes on.

    A table is those channels of a group that share a clock: waveforms with the same start and
    increment, or other channels of equal length. Waveforms give the column `time`, exact to the
    nanosecond and following any new start within the file, or `seconds` if they have no start. A
    channel of timestamps is a column of times. A waveform that ends early is null from there on.

    Raw values are scaled as the file says, and units, descriptions and rates are taken over. A file
    with several tables needs `group` or `clock`; `inspect` gives a stream for each. A message is a
    whole file. The `.tdms_index` files beside the data have no rows.

    **Limits.** 10,000 channels in a table. Files are read by a second process, with the cap on
    memory of `parquet`.

    ```yaml
    format: {tdms: {group: Vibration, clock: spindle}}
    ```
    """

    name = "tdms"
    main = "group"
    whole = True
    writes = False
    position = "row"
    endings = ("tdms_index",)

    class Options(Settings):
        group: str | None = None
        """The group's name. By default, the only one with values."""

        clock: str | None = None
        """Where the group has several clocks: the name of any channel on the one to read."""

        unfinished: bool = False
        """Whether to read what there is of a file that was cut short, as by a power cut."""

    options: Options

    @classmethod
    def recognises(cls, head: bytes) -> bool:
        return head.startswith(b"TDSm")

    def decoder(self, verbatim: Collection[str] = ()) -> Decoder:
        return _TdmsDecoder(self.options)

    def survey(self, file: BinaryIO) -> dict[str, dict[str, Any]]:
        given, options = super().survey(file)["data"], self.options
        if options.clock is not None:
            return {"data": given}
        tables = [
            (f"{group} {clock}", given | {"group": group, "clock": clock})
            if several
            else (group, given | {"group": group})
            for group, clock, several in read_apart(
                "waveforms:tables", "TDMS", file, options.unfinished
            )
            if options.group in (None, group)
        ]
        return table_names(tables) or {"data": given}


class _TdmsDecoder(TypedDecoder):
    def __init__(self, options: Tdms.Options) -> None:
        super().__init__()
        self._choice = options.unfinished, options.group, options.clock

    def pieces(self, file: BinaryIO, row: int) -> Iterator[Decoded]:
        for frame, about in read_apart(
            "waveforms:pieces", "TDMS", file, *self._choice, row, limits()
        ):
            fields = {
                name: Field(
                    known_unit(str(unit or "")), description=str(text or "") or None, rate=rate
                )
                for name, (unit, text, rate) in about.items()
            }
            yield Decoded([frame], fields=fields)
