"""Decides whether a step runs, waits for a person or is refused."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from instructions.policy import globs, prefixes
from instructions.policy.actions import Action, Typing
from instructions.policy.hiding import Hiding, Secrecy
from instructions.policy.looking import is_look
from instructions.policy.prefixes import Match
from instructions.policy.rule_matching import Footprint, covering, examine, names_secret, restricts
from instructions.policy.rules import EXEC, READ, WRITE, Effect, Rule, describe_rule, is_for
from instructions.policy.secret_files import is_likely_secret


@dataclass(frozen=True)
class Circumstances:
    mode: str
    """`read-only`, `ask` or `auto`."""
    root: str = "/"
    """The workspace's absolute path, to recognise absolute spellings in commands."""
    sandboxed: bool = True
    """Whether a sandbox works where the step would run."""
    trust_unsandboxed: bool = False
    """The operator lets `auto` run commands although there is no sandbox."""


@dataclass(frozen=True)
class Decision:
    effect: Effect
    reason: str
    """One sentence for the person and the model, naming the rule or the mode that decided."""
    rule_id: int | None = None
    read_only: bool = False
    """Run the command with the workspace read-only; the step then counts as changing nothing."""
    hiding: Hiding = field(default_factory=Hiding)
    """What the sandbox keeps from the command, when it runs. For one that asks, that is after approval."""
    needs_named_rule: bool = False
    """It writes a file that the chat may not simply read, which a rule for all writes does not cover."""


def decide(action: Action, rules: Sequence[Rule], circumstances: Circumstances) -> Decision:
    """Deny beats ask beats allow, and a rule beats the mode, except that `read-only` never changes anything."""
    footprint = examine(action, circumstances.root)
    allowing = [rule for rule in rules if rule.effect == Effect.ALLOW]
    restricting = [
        (rule, match) for rule in rules if rule.effect != Effect.ALLOW and (match := restricts(rule, footprint))
    ]
    for rule, match in restricting:
        if rule.effect == Effect.DENY and match is Match.YES:
            return _by_rules(Effect.DENY, "Refused by", [rule])

    if action.typing and (refused := _refusal_by_job(action.typing, rules, circumstances)):
        return refused

    looking = _as_a_look(footprint, allowing, circumstances)
    if action.read_only and not looking:
        advice = "Leave read_only out, and send it to exec."
        return Decision(Effect.DENY, f"With no working sandbox nothing keeps a command read-only. {advice}")
    if circumstances.mode == "read-only" and not looking and (refusal := _refusal_in_read_only(action, circumstances)):
        return Decision(Effect.DENY, f"The mode is read-only, and {refusal}.")

    judged = footprint
    if action.read_only:  # it asks for no file: what it may not read is hidden from it
        judged = replace(footprint, reads=(), writes=(), secrets=())
        restricting = [(rule, match) for rule, _ in restricting if (match := restricts(rule, judged))]
    elif action.command is not None:  # any command may read any file
        restricting += [(rule, Match.YES) for rule in _about_reading(rules, action, Effect.ASK) if not rule.pattern]
    held = _must_ask(judged, restricting, allowing, circumstances)
    by_job = action.typing and _by_job(action.typing, rules, circumstances)
    if unseen := action.tool == WRITE and any(withholds(path, rules, action.target) for path in action.writes):
        allowing = [rule for rule in allowing if rule.pattern]
    decision = held or by_job or looking or _by_allow_rules(footprint, allowing) or _by_mode(action, circumstances)
    if action.command is None:
        return replace(decision, needs_named_rule=unseen)
    hiding = _hiding(footprint, rules, circumstances, asked=bool(held) and not action.read_only, looks=bool(looking))
    return replace(decision, read_only=bool(looking), hiding=hiding)


def _about_reading(rules: Sequence[Rule], action: Action, effect: Effect) -> list[Rule]:
    return [rule for rule in rules if rule.effect == effect and is_for(rule, action.target, READ)]


def _hiding(
    footprint: Footprint, rules: Sequence[Rule], circumstances: Circumstances, *, asked: bool, looks: bool
) -> Hiding:
    """With `asked`, a person approves the command first, and so opens the paths that it names."""
    action = footprint.action
    denied, held = (_about_reading(rules, action, effect) for effect in (Effect.DENY, Effect.ASK))
    hiding = Hiding(
        denied=tuple(rule.pattern or "*" for rule in denied),
        asked=tuple(rule.pattern or "*" for rule in held if rule.pattern or not asked),
        likely_secrets=looks,
    )
    if asked:
        under_rules = [path for path in footprint.reads if any(globs.resembles(one, path) for one in hiding.asked)]
        approved = [*footprint.secrets, *("*" if path == circumstances.root else path for path in under_rules)]
    else:
        allowing = [rule for rule in rules if rule.effect == Effect.ALLOW]
        approved = [
            path
            for path in footprint.secrets
            if any(names_secret(rule, footprint, path, circumstances.root) for rule in allowing)
            and hiding.secrecy(path, is_folder=False) < Secrecy.ASKED
        ]
    # `$PWD/.env` is read as `*/.env`.
    return replace(hiding, approved=(*approved, *(path[2:] for path in approved if path.startswith("*/"))))


def withholds(path: str, rules: Sequence[Rule], target: str = "conductor") -> bool:
    """Whether a tool that reads many files must skip this one's content."""
    return is_likely_secret(path) or any(rule.effect != Effect.ALLOW and _reaches(rule, path, target) for rule in rules)


def denies_reading(path: str, rules: Sequence[Rule], target: str) -> bool:
    """Whether naming this withheld file would be refused, and not asked about."""
    return any(rule.effect == Effect.DENY and _reaches(rule, path, target) for rule in rules)


def _reaches(rule: Rule, path: str, target: str) -> bool:
    return is_for(rule, target, READ) and (not rule.pattern or globs.resembles(rule.pattern, path))


def _by_rules(effect: Effect, verdict: str, rules: list[Rule]) -> Decision:
    named = ", ".join(f'"{describe_rule(rule)}"' for rule in rules)
    return Decision(effect, f"{verdict} the rule{'s' if len(rules) > 1 else ''} {named}.", rules[0].id)


def _grants_enough(rule: Rule, action: Action) -> bool:
    return (rule.network or not action.network) and (rule.unsandboxed or not action.unsandboxed)


def _by_allow_rules(footprint: Footprint, allowing: list[Rule]) -> Decision | None:
    found = covering(
        [rule for rule in allowing if not rule.looking and _grants_enough(rule, footprint.action)], footprint
    )
    return _by_rules(Effect.ALLOW, "Allowed by", found) if found else None


def _as_a_look(footprint: Footprint, allowing: list[Rule], circumstances: Circumstances) -> Decision | None:
    """Why the command may run in any mode, in a sandbox that lets it change nothing."""
    action, script = footprint.action, footprint.script
    confined = circumstances.sandboxed and not (action.network or action.unsandboxed or action.external)
    if script is None or action.tool != EXEC or not confined or action.read_only is False:
        return None
    harmless = not script.writes and all(map(prefixes.only_looks, script.commands))
    if harmless and (found := covering([rule for rule in allowing if rule.looking], footprint)):
        return _by_rules(Effect.ALLOW, "Allowed by", found)
    if is_look(action):
        return Decision(Effect.ALLOW, "It only looks, and the sandbox lets it change nothing.")
    return None


def _refusal_in_read_only(action: Action, circumstances: Circumstances) -> str:
    if action.network or action.unsandboxed:
        return "no command may use the network or leave the sandbox"
    if not action.changes:
        return ""
    if action.command is None:
        return "this step changes something"
    if not circumstances.sandboxed:
        return "with no working sandbox any command could change something"
    return 'this command may change something. If it only looks, send it in the JSON form with "read_only": true'


def _must_ask(
    footprint: Footprint, restricting: list[tuple[Rule, Match]], allowing: list[Rule], circumstances: Circumstances
) -> Decision | None:
    """Why a person must see the step, whatever the mode and the allow rules say."""
    if restricting:
        rule, match = max(restricting, key=lambda found: (found[0].effect == Effect.DENY, found[1]))
        verdict = "Held by" if match is Match.YES else "Not all of the command can be read, so it may fall under"
        return _by_rules(Effect.ASK, verdict, [rule])
    for path in footprint.secrets:
        if not any(names_secret(rule, footprint, path, circumstances.root) for rule in allowing):
            return Decision(Effect.ASK, "It reads a file that probably holds secrets, and results go to the chat site.")
    return None


def _refusal_by_job(typing: Typing, rules: Sequence[Rule], circumstances: Circumstances) -> Decision | None:
    if circumstances.mode == "read-only":
        return Decision(Effect.DENY, "The mode is read-only, and input to a job is a change.")
    start = decide(typing.job, rules, circumstances)
    if start.effect == Effect.DENY:
        return start
    if not typing.job.unsandboxed and not {*start.hiding.denied, *start.hiding.asked} <= set(typing.hidden_globs):
        reason = f"Job {typing.job_id} is older than a rule about reading, so it sees what that hides. Start it again."
        return Decision(Effect.DENY, reason)
    return None


def _by_job(typing: Typing, rules: Sequence[Rule], circumstances: Circumstances) -> Decision | None:
    """A job that only a person could admit may do more than its chat may, so its input needs a person too."""
    if typing.allowed:
        return Decision(Effect.ALLOW, f"The person let this chat type into job {typing.job_id}.")
    # Judged in `auto`, it asks only for what no mode admits. The input itself asks for the network or for no sandbox.
    start = decide(replace(typing.job, network=False, unsandboxed=False), rules, replace(circumstances, mode="auto"))
    if start.effect == Effect.ASK:
        return replace(
            start, reason=f"Starting job {typing.job_id} needs approval, so typing into it does. {start.reason}"
        )
    return None


def _by_mode(action: Action, circumstances: Circumstances) -> Decision:
    if action.external:
        return Decision(Effect.ASK, "This reaches beyond Conductor and its sandbox, and no rule allows it.")
    if action.unsandboxed:
        return Decision(Effect.ASK, "It asks to run outside the sandbox, and no rule allows that.")
    if action.network:
        return Decision(Effect.ASK, "It asks for the network, and no rule allows that.")
    if not action.changes:
        return Decision(Effect.ALLOW, "It changes nothing, which every mode allows.")
    if circumstances.mode != "auto":
        return Decision(Effect.ASK, "The mode is ask, and no rule allows this change.")
    if action.command is not None and not (circumstances.sandboxed or circumstances.trust_unsandboxed):
        return Decision(Effect.ASK, "The mode is auto, but with no working sandbox each command needs approval.")
    return Decision(Effect.ALLOW, "The mode is auto.")
