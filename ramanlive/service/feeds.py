"""The service's two streams, on the bus and in the recording."""

from pathlib import Path

from acquisition.bus.client import Feed
from acquisition.bus.protocol import Address
from acquisition.errors import UserError
from acquisition.items import Item, Note, RunEnd, Scan
from acquisition.journal import JournalReader
from acquisition.paths import is_file
from acquisition.recording import RESULTS_FILE
from acquisition.wire import FRAMES_CODEC, Codec
from inference.results import Results
from ramanlive.service.status import AcquisitionStatus, ProcessorStatus

# Each scan is `Scan, Results...` and ends with results that cover no frames. A note tells of a
# change to the analysis, such as a new version of a model.
type ResultItem = Scan | Results | Note | RunEnd
RESULTS_CODEC: Codec[ResultItem] = Codec(
    {"scan": Scan, "results": Results, "note": Note, "run_end": RunEnd}
)

type FramesFeed = Feed[Item, AcquisitionStatus]
type ResultsFeed = Feed[ResultItem, ProcessorStatus]


def results_address(frames: Address) -> Address:
    return Address(frames.host, frames.port + 2)


def frames_feed(address: Address, keys: Path | None, timeout_s: float = 5.0) -> FramesFeed:
    return Feed(address, FRAMES_CODEC, AcquisitionStatus, keys, timeout_s)


def results_feed(address: Address, keys: Path | None, timeout_s: float = 5.0) -> ResultsFeed:
    return Feed(address, RESULTS_CODEC, ProcessorStatus, keys, timeout_s)


def read_results(recording: Path) -> JournalReader[ResultItem]:
    if not is_file(recording / RESULTS_FILE):
        raise UserError(f"{recording} holds no {RESULTS_FILE}. Run `ramanlive analyze` on it.")
    return JournalReader(recording / RESULTS_FILE, RESULTS_CODEC)
