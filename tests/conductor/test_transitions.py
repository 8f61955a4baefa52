from django.utils import timezone

from conductor.models import Consent, JournalEntry
from conductor.runtime import wakeups
from conductor.runtime.transitions import transition


def test_a_transition_is_stored_journalled_and_announced_once(db, django_capture_on_commit_callbacks, request):
    consent, woken = Consent.objects.create(expires_at=timezone.now()), []
    request.addfinalizer(wakeups.listen(wakeups.ATTENTION, lambda: woken.append(True)))

    with django_capture_on_commit_callbacks(execute=True):
        moved = [transition(consent, expected="pending", to=to, facts={"n": 1}, note=to) for to in ("denied", "used")]
        assert woken == []

    assert (moved, woken) == ([True, False], [True])
    assert Consent.objects.values_list("state", "note").get() == ("denied", "denied")
    assert JournalEntry.objects.values_list("event", "facts").get() == ("consent.denied", {"n": 1})
