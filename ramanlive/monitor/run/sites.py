"""The running ranking of binding sites."""

import math
import time

from acquisition.axis import Axis
from acquisition.errors import UserError
from inference.results import Results
from inference.sites.match import SiteRanking, verdict
from inference.sites.settings import SiteSettings

_RANK_EVERY_S = 2.0
_N_PERMUTATIONS = 999
_N_SHOWN = 3


class Sites:
    """One thread feeds and ranks. Any may read `shown`, which is replaced whole."""

    def __init__(self, settings: SiteSettings) -> None:
        self.shown: dict[str, object] = {}
        self._ranking: SiteRanking | None = None
        self._takes_scan = False
        self._is_stale = True
        self._ranked_at = -math.inf
        try:
            self._ranking = SiteRanking(settings) if settings.enabled else None
        except UserError as error:
            self._say(str(error))

    def start_scan(self, axis: Axis) -> None:
        if self._ranking:
            self._ranking.start_scan()
            self._takes_scan = axis.unit == "cm-1"
            if not self._takes_scan:
                self._is_stale = False
                self._say("Sites are ranked only on an axis of Raman shift.")

    def add(self, results: Results) -> None:
        if self._ranking and self._takes_scan:
            self._ranking.add(results.pairs, results.events)
            self._is_stale |= bool(results.pairs)

    def rank_if_due(self) -> None:
        if self._ranking and self._is_stale and time.monotonic() - self._ranked_at > _RANK_EVERY_S:
            scores = self._ranking.scores(_N_PERMUTATIONS)
            rows = [(s.site, s.n_agreeing, s.n_pairs, s.p_value) for s in scores if s.n_pairs]
            self.shown = {"verdict": verdict(scores), "rows": rows[:_N_SHOWN]}
            self._is_stale, self._ranked_at = False, time.monotonic()

    def _say(self, text: str) -> None:
        self.shown = {"verdict": text, "rows": []}
