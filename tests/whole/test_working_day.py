import psutil
import pytest

from tests.support import unprivileged, working_day
from tests.support.packages import PACKAGE

pytestmark = pytest.mark.slow


def test_a_working_day_asks_five_questions(new_database):
    with working_day.desk(new_database()) as (server, index):
        assert psutil.Process(server.process.pid).uids() == (unprivileged.UID,) * 3 != (0, 0, 0)
        questions, _ = working_day.live_the_day(server, working_day.OFFERS)
        assert questions == {"explore": 0, "install": 1, "edit": 1, "serve": 1, "check": 1, "debug": 1}
        asked_for = {line.split()[1] for line, _ in index.requests}
        assert asked_for >= {f"/simple/{PACKAGE}/", f"/npm/{PACKAGE}"}
        assert (server.workspace / "node_modules" / PACKAGE).stat().st_uid == unprivileged.UID
