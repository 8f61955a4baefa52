"""An action with its command read, and what a single rule has to say about it."""

from dataclasses import dataclass

from instructions.policy import globs, mentions, prefixes
from instructions.policy.prefixes import Match
from instructions.policy.rule_text import EXEC, READ, WRITE, is_for
from instructions.policy.sensitive import glob_aims_at_secret, is_likely_secret
from instructions.policy.shell.script import Script, Word
from instructions.policy.values import Action, Rule

# An edit that misses shows the nearest lines, so it counts as reading.
_SHOW_NO_CONTENT = (WRITE, "files/list")


@dataclass(frozen=True)
class Step:
    action: Action
    script: Script | None
    reads: tuple[str, ...]
    """The paths whose content it may show."""
    writes: tuple[str, ...]
    """The paths that it edits, or that its command redirects output to."""
    secrets: tuple[str, ...]


def examine(action: Action, root: str) -> Step:
    if action.command is None:
        reads = () if action.tool in _SHOW_NO_CONTENT else action.paths
        return Step(action, None, reads, action.paths if action.changes else (), tuple(filter(is_likely_secret, reads)))

    # Imported here so that only a process that judges commands loads tree-sitter.
    from instructions.policy.shell.reading import read_script

    script = read_script(action.command)
    folders = mentions.folders(script, action.cwd)

    def locate(words: list[Word]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(mentions.locate(word.text, folder, root) for word in words for folder in folders))

    named = list(dict.fromkeys(mentions.read_files(script)))
    reads = locate(named)
    secrets = (
        *filter(is_likely_secret, reads),
        *filter(glob_aims_at_secret, locate([word for word in named if not word.literal])),
    )
    return Step(action, script, reads, locate(script.writes), secrets)


def restricts(rule: Rule, step: Step) -> Match:
    """Whether a deny or ask rule applies. Rules about reading or writing a path hold for commands that name it."""
    action, script = step.action, step.script
    direct = is_for(rule, action.target, action.tool) or (script is not None and is_for(rule, action.target, EXEC))
    if not rule.pattern:
        # Another file tool is no way round a rule for all reads or all writes.
        implied = any(paths and is_for(rule, action.target, tool) for paths, tool in _file_uses(step))
        return Match.YES if direct or (implied and script is None) else Match.NO
    paths = (
        *(action.paths if direct and script is None else ()),
        *(path for paths, tool in _file_uses(step) if is_for(rule, action.target, tool) for path in paths),
    )
    if any(globs.resembles(rule.pattern, path) for path in paths):
        return Match.YES
    if script is None or not direct:
        return Match.NO
    at_least = Match.NO if script.understood else Match.MAYBE
    return max([at_least, *(prefixes.resembles(rule.pattern, command) for command in script.everything)])


def _file_uses(step: Step) -> tuple[tuple[tuple[str, ...], str], ...]:
    return (step.reads, READ), (step.writes, WRITE)


def covering(rules: list[Rule], step: Step) -> list[Rule]:
    """The allow rules that between them cover the whole step, or none."""
    action, script = step.action, step.script
    rules = [rule for rule in rules if is_for(rule, action.target, action.tool)]
    if script is not None and not script.understood:
        return []
    if blanket := [rule for rule in rules if not rule.pattern]:
        return blanket[:1]
    if script is None:
        found = [next((rule for rule in rules if globs.covers(rule.pattern, path)), None) for path in action.paths]
    elif script.plain:
        found = [next((rule for rule in rules if prefixes.covers(rule.pattern, c)), None) for c in script.commands]
    else:
        return []
    return [] if None in found else list(dict.fromkeys(filter(None, found)))


def names_secret(rule: Rule, step: Step, path: str, root: str) -> bool:
    """Whether an allow rule is about this very file, as `.env` and `cat .env` are, and `**` and `cat` are not."""
    action, script = step.action, step.script
    reads_files = is_for(rule, action.target, READ) or (script is None and is_for(rule, action.target, action.tool))
    if reads_files and glob_aims_at_secret(rule.pattern) and globs.covers(rule.pattern, path):
        return True
    if script is None or not is_for(rule, action.target, action.tool):
        return False
    spelled = (mentions.locate(text, action.cwd, root) for text in prefixes.split_prefix(rule.pattern))
    readers = [
        command
        for command in script.commands
        if any(mentions.locate(word.text, action.cwd, root) == path for word in command.arguments)
    ]
    return path in spelled and bool(readers) and all(prefixes.covers(rule.pattern, command) for command in readers)
