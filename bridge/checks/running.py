"""A check from start to end. Its messages are ordinary deliveries, so they test what every reply goes through."""

import uuid
from datetime import timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone

from bridge.browsers import budgets, connections, sites
from bridge.browsers.models import Browser, Presence
from bridge.checks import prompts
from bridge.checks.models import SiteCheck
from bridge.checks.stages import PASSED, PASSES, REMEDIES, Stage
from bridge.deliveries import outbox
from bridge.deliveries.models import TOO_LONG, UPLOAD_FAILED, Delivery
from conductor.db.prepared import prepared
from conductor.db.shortcuts import atomic, lock_name
from conductor.errors import Conflict, Invalid
from conductor.journal import writer as journal
from conductor.runtime import wakeups
from conductor.runtime.transitions import record_change
from instructions.artifacts import storing
from instructions.conversations import holds
from instructions.conversations.lookup import Chat, locate_or_create, lock_only

FEATURE = "verdicts"
ANSWER_SECONDS = 300
"""A model may think for minutes."""
HELD_SECONDS = 15
"""A page that is still loading holds a message back too, so a hold fails the check only when it lasts."""
OPENING_SECONDS = 60
"""The time for a tab to open, or for the page to finish with an answer."""

RUNNING, STOPPED = SiteCheck.State.RUNNING, SiteCheck.State.STOPPED


def latest_checks() -> dict[str, SiteCheck]:
    checks = SiteCheck.objects.exclude(state=STOPPED).select_related("conversation").order_by("pk")
    return {check.platform: check for check in checks}


@atomic
def start_check(platform: str, browsers: QuerySet[Browser], *, upload: bool, long: bool, actor: str) -> SiteCheck:
    """Begin a check in the one of these browsers that connected last. The person has agreed to spend the messages."""
    if platform not in (known := [site.platform for site in sites.defined_sites()]):
        raise Invalid("unknown_site", f"There is no site {platform!r}. The sites are {', '.join(known)}.")
    if holds.everything_is_paused():
        raise Conflict("paused", "Everything is paused, so nothing can be sent. Resume first.")
    browser = _choose(browsers, platform)
    lock_name("check", platform)
    earlier = SiteCheck.objects.filter(platform=platform)
    if earlier.filter(state=RUNNING).exists():
        raise Conflict("check_running", f"A check of {platform} is already running. Wait for it, or stop it.")
    earlier.exclude(pk__in=[*earlier.exclude(state=STOPPED).order_by("-pk").values_list("pk", flat=True)[:1]]).delete()
    conversation = locate_or_create(Chat(platform, page_key=uuid.uuid4().hex))
    Presence.objects.create(conversation=conversation, browser=browser, connection=browser.connection)
    wanted = {Stage.UPLOAD: upload, Stage.LONG: long}
    results = {stage: "" for stage in Stage if wanted.get(stage, True)}
    check = SiteCheck.objects.create(platform=platform, conversation=conversation, results=results)
    journal.record("check.started", check, actor=actor, conversation=conversation.pk, platform=platform)
    _send(check)
    return check


@atomic
def stop_check(check: SiteCheck, *, actor: str) -> None:
    """End a running check with no result, which leaves the site's last one standing."""
    if not (running := _lock_running(check.conversation_id)):
        raise Conflict("wrong_state", "This check has already ended.")
    record_change("check.stopped", running, actor=actor, platform=running.platform)
    outbox.drop_all(running.conversation_id or 0, actor)
    running.state = STOPPED
    running.save()


def is_check_chat(chat: Chat) -> bool:
    """Whether a check opened this chat, and the person has not since connected it."""
    return bool(_checks_in(*chat.names))


@prepared
def _checks_in(platform: str, site_id: str | None, page_key: str | None) -> QuerySet[SiteCheck, int]:
    here = Q(conversation__site_id=site_id) | Q(conversation__page_key=page_key)
    return SiteCheck.objects.filter(here, platform=platform, conversation__binding=None).values_list("pk", flat=True)


def take_answer(delivery: Delivery, text: str) -> None:
    """Judge the answer to a check's message, then send its next message or finish it."""
    if not (check := _awaiting(delivery)):
        return
    is_page = sites.site_of(check.platform).defined.get("reading", {}).get("from_page")
    verdict = delivery.verdict or ("unseen_request" if is_page else "unjudged")
    if check.turn == 1:
        check.results |= {Stage.COMPOSER: PASSED, Stage.INSERTED: verdict, Stage.TURN: PASSED, Stage.ANSWER: PASSED}
    elif check.turn == 2 and verdict not in PASSES:
        check.results[Stage.INSERTED] = verdict
    elif check.turn == 2 and check.results[Stage.INSERTED] not in PASSES:
        check.results[Stage.INSERTED] = verdict if check.results[Stage.INSERTED] == "unjudged" else "second_way"
    for stage in _stages_tried(check):
        missing = "no_block" if stage == Stage.BLOCK else "no_word"
        check.results[stage] = PASSED if prompts.is_proved(check, stage, text) else missing
        if stage == Stage.LONG and verdict not in PASSES:
            check.results[stage] = verdict
    check.turn += 1
    # After a failure, further messages would be spent for nothing.
    if check.results[Stage.BLOCK] == PASSED and check.results[Stage.RESULT] in ("", PASSED) and _stages_tried(check):
        _send(check)
    else:
        _finish(check)


def take_trouble(delivery: Delivery, kind: str, transport: str | None) -> None:
    """The browser has reported a problem with a delivery's turn or its answer."""
    if check := _awaiting(delivery):
        _fail(check, delivery, "unseen" if transport == "unknown" else kind)


def sweep_checks() -> None:
    """Fail the checks whose message did not leave, or got no answer."""
    for check in SiteCheck.objects.filter(state=RUNNING):
        _review(check.conversation_id)


@atomic
def _review(conversation_id: int | None) -> None:
    check = _lock_running(conversation_id)
    if not (check and (delivery := check.delivery)):
        return
    now = timezone.now()
    held_for = delivery.reason if delivery.state == Delivery.State.HELD else ""
    # What the person does to a check says nothing about the site.
    if delivery.state == Delivery.State.DROPPED or holds.is_held(delivery.conversation_id):
        stop_check(check, actor=journal.SYSTEM)
    elif delivery.state == Delivery.State.FAILED and _can_go_shorter(check, delivery):
        outbox.drop_all(delivery.conversation_id, journal.SYSTEM)
        _send(check)
    elif delivery.state == Delivery.State.FAILED:
        _fail(check, delivery, delivery.reason)
    elif delivery.state == Delivery.State.UNCERTAIN:
        _fail(check, delivery, {"tab_closed": "no_tab", "no_receipt": "no_receipt"}.get(delivery.reason, "unseen"))
    elif delivery.sent_at:
        if now > delivery.sent_at + timedelta(seconds=ANSWER_SECONDS):
            _fail(check, delivery, "no_answer")
    elif held_for != check.held_for:
        _wait(check, held_for)
    elif now > check.due_at:
        _fail(check, delivery, held_for or "no_receipt")


def _can_go_shorter(check: SiteCheck, delivery: Delivery) -> bool:
    """A refused long turn has spent no message, and has lowered the site's budget."""
    is_refused = delivery.reason == TOO_LONG and Stage.LONG in _stages_tried(check)
    return is_refused and _budget(check) < len(delivery.text)


def _choose(browsers: QuerySet[Browser], platform: str) -> Browser:
    connected = [*(browsers & connections.connected()).order_by("-seen_at")]
    if not connected:
        raise Conflict("no_browser", "No browser is connected. Start one with `conductor browser`, then check again.")
    if not (connected := [browser for browser in connected if browser.may_have(platform)]):
        raise Conflict("site_off", f"{platform} is off. Switch it on in the extension's popup, then check again.")
    if able := [browser for browser in connected if FEATURE in browser.features]:
        return able[0]
    raise Conflict("old_extension", "The browser's extension is too old to check a site. Reload it, then check again.")


def _lock_running(conversation_id: int | None) -> SiteCheck | None:
    if conversation_id:
        lock_only(conversation_id)
    return SiteCheck.objects.filter(conversation=conversation_id, state=RUNNING).select_related("delivery").first()


def _awaiting(delivery: Delivery) -> SiteCheck | None:
    check = _lock_running(delivery.conversation_id)
    return check if check and check.delivery_id == delivery.pk else None


def _stages_tried(check: SiteCheck) -> list[Stage]:
    """The undecided stages that the answer to the current message can prove."""
    stages = {1: [Stage.BLOCK], 2: [Stage.RESULT], 3: [Stage.UPLOAD, Stage.LONG]}.get(check.turn, [])
    return [stage for stage in stages if check.results.get(stage) == ""]


def _send(check: SiteCheck) -> None:
    assert check.conversation_id
    stages, files = _stages_tried(check), []
    if Stage.UPLOAD in stages:
        content = prompts.file_content(check)
        files.append(storing.store(prompts.FILE_NAME, storing.TEXT, content, conversation_id=check.conversation_id))
    body = prompts.compose(check, stages, _budget(check))
    check.delivery = outbox.enqueue(check.conversation_id, body, files, opens_tab=True)
    _wait(check, "")


def _budget(check: SiteCheck) -> int:
    browser = Browser.objects.filter(presence__conversation=check.conversation_id).first()
    long_turns = bool(browser and budgets.LONG_TURNS in browser.features)
    return budgets.budget_of(sites.site_of(check.platform), long_turns=long_turns).characters


def _wait(check: SiteCheck, held_for: str) -> None:
    check.held_for = held_for
    seconds = OPENING_SECONDS if held_for in ("", "no_tab", "busy") else HELD_SECONDS
    check.due_at = timezone.now() + timedelta(seconds=seconds)
    check.save()
    wakeups.announce(wakeups.ATTENTION)


def _fail(check: SiteCheck, delivery: Delivery, code: str) -> None:
    code = code if code in REMEDIES else "not_sent"
    if check.turn == 1:
        stage = _first_turns_stage(delivery, code)
        earlier = Stage.values[: Stage.values.index(stage)]
        check.results |= dict.fromkeys(earlier, PASSED) | {stage: code}
        if Stage.INSERTED in earlier:
            check.results[Stage.INSERTED] = delivery.verdict  # only the site's request shows whether the text was exact
    else:
        stages = _stages_tried(check)
        check.results[stages[0] if code == UPLOAD_FAILED else stages[-1]] = code
    outbox.drop_all(delivery.conversation_id, journal.SYSTEM)
    # A failed upload sent nothing, so the long turn can still go, without the file.
    if code == UPLOAD_FAILED and _stages_tried(check):
        _send(check)
    else:
        _finish(check)


def _first_turns_stage(delivery: Delivery, code: str) -> Stage:
    if code in ("unreadable", "incomplete", "no_answer") or (delivery.sent_at and code != "unseen"):
        return Stage.ANSWER
    if code in ("unseen", "not_accepted", "rejected", "too_long", "usage_limit") or delivery.turn_id:
        return Stage.TURN
    return Stage.INSERTED if code in ("not_inserted", "hidden") else Stage.COMPOSER


def _finish(check: SiteCheck) -> None:
    passed = all(code in PASSES for code in check.results.values())
    check.state = SiteCheck.State.PASSED if passed else SiteCheck.State.FAILED
    check.save()
    record_change(f"check.{check.state}", check, conversation=check.conversation_id, platform=check.platform)
