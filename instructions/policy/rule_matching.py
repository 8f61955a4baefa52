"""Whether a rule matches an action, going by the files that the action touches and the commands that it runs."""

from dataclasses import dataclass, replace

from instructions.policy import globs, named_files, prefixes
from instructions.policy.actions import Action
from instructions.policy.prefixes import Match
from instructions.policy.rules import EXEC, READ, START_JOB, WRITE, Rule, is_for
from instructions.policy.secret_files import glob_aims_at_secret, is_likely_secret
from instructions.policy.shell.script import Script, Word


@dataclass(frozen=True)
class Footprint:
    action: Action
    script: Script | None
    reads: tuple[str, ...]
    """The paths whose content it may show."""
    writes: tuple[str, ...]
    """The paths that it edits, or that its command redirects output to."""
    secrets: tuple[str, ...]


def examine(action: Action, root: str) -> Footprint:
    if action.command is None:
        return Footprint(action, None, action.reads, action.writes, tuple(filter(is_likely_secret, action.reads)))

    # Imported here so that only a process that judges commands loads tree-sitter.
    from instructions.policy import typed_input
    from instructions.policy.shell.reading import read_script

    script = typed_input.read_typing(action.typing) if action.typing else read_script(action.command)
    if action.terminal and typed_input.is_plain_shell(action.command):
        script = replace(script, understood=True)
    folders = named_files.folders(typed_input.folder_changes(action.typing) if action.typing else script, action.cwd)

    def locate(words: list[Word]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(named_files.locate(word.text, folder, root) for word in words for folder in folders))

    named = list(dict.fromkeys(named_files.read_files(script)))
    reads = locate(named)
    secrets = (
        *filter(is_likely_secret, reads),
        *filter(glob_aims_at_secret, locate([word for word in named if not word.literal])),
    )
    return Footprint(action, script, reads, locate(script.writes), secrets)


def restricts(rule: Rule, footprint: Footprint) -> Match:
    """Whether a deny or ask rule applies. Rules about reading or writing a path hold for commands that name it."""
    action, script = footprint.action, footprint.script
    direct = is_for(rule, action.target, action.tool) or (script is not None and is_for(rule, action.target, EXEC))
    # Input is no way to start what a job may not. A rule for all jobs holds through the job's own start.
    direct = direct or bool(action.typing and rule.pattern and is_for(rule, action.target, START_JOB))
    file_uses = ((footprint.reads, READ), (footprint.writes, WRITE))
    touched = [path for paths, tool in file_uses if is_for(rule, action.target, tool) for path in paths]
    if not rule.pattern:
        # Another file tool is no way round a rule for all reads or all writes.
        return Match.YES if direct or (touched and script is None) else Match.NO
    if direct and script is None:
        touched += action.paths
    if any(globs.resembles(rule.pattern, path) for path in touched):
        return Match.YES
    if script is None or not direct:
        return Match.NO
    at_least = Match.NO if script.understood else Match.MAYBE
    return max([at_least, *(prefixes.resembles(rule.pattern, one) for one in script.commands + script.incidental)])


def covering(rules: list[Rule], footprint: Footprint) -> list[Rule]:
    """The allow rules that between them cover the whole step, or none."""
    action, script = footprint.action, footprint.script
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


def names_secret(rule: Rule, footprint: Footprint, path: str, root: str) -> bool:
    """Whether an allow rule is about this very file, as `.env` and `cat .env` are, and `**` and `cat` are not."""
    action, script = footprint.action, footprint.script
    reads_files = is_for(rule, action.target, READ) or (script is None and is_for(rule, action.target, action.tool))
    if reads_files and glob_aims_at_secret(rule.pattern) and globs.covers(rule.pattern, path):
        return True
    if script is None or not is_for(rule, action.target, action.tool):
        return False
    spelled = (named_files.locate(text, action.cwd, root) for text in prefixes.split_prefix(rule.pattern))
    readers = [
        command
        for command in script.commands
        if any(named_files.locate(word.text, action.cwd, root) == path for word in command.arguments)
    ]
    return path in spelled and bool(readers) and all(prefixes.covers(rule.pattern, command) for command in readers)
