"""samples: from a recording to a row for each sample."""

from __future__ import annotations

from cperf.model.rows import RowReader
from cperf.model.samples import Samples
from cperf.reading.loading import Loader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing_extensions import Unpack

    from cperf._types import LoadOptions, Source


def samples(source: Source, **options: Unpack[LoadOptions]) -> Samples:
    """Every sample of a recording, as columns in order of time. The keywords are `load`'s."""
    return Samples(RowReader(Loader(options, rows=True).load(source)))
