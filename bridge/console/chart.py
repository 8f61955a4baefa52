"""The dashboard's chart: the past day's runs by hour and outcome."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Count, Value
from django.utils import timezone

from instructions.pipeline.models import Instruction

State = Instruction.State
OUTCOMES = (State.SUCCEEDED, State.FAILED, State.DENIED, State.INTERRUPTED, State.SKIPPED)
HOURS = 24
HOUR = timedelta(hours=1)


@dataclass(frozen=True)
class Chart:
    bars: list[tuple[datetime, dict[str, int]]]
    totals: dict[str, int]
    tallest: int


def runs_by_outcome() -> Chart:
    first = timezone.now().replace(minute=0, second=0, microsecond=0) - (HOURS - 1) * HOUR
    starts = [first + number * HOUR for number in range(HOURS)]
    # A query for each hour reads only the index. Grouping by `TruncHour` would call Python for each row on SQLite.
    hours = [
        Instruction.objects.filter(state__in=OUTCOMES, finished_at__gte=start, finished_at__lt=start + HOUR)
        .order_by()
        .values_list("state")
        .annotate(hour=Value(number), runs=Count("*"))
        for number, start in enumerate(starts)
    ]
    runs = Counter({(hour, state): count for state, hour, count in hours[0].union(*hours[1:], all=True)})
    bars = [(start, {state.value: runs[hour, state] for state in OUTCOMES}) for hour, start in enumerate(starts)]
    totals = {state.value: sum(counts[state] for _, counts in bars) for state in OUTCOMES}
    return Chart(bars, totals, max(sum(counts.values()) for _, counts in bars))
