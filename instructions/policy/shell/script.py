"""A shell command as policy sees it: a script of commands, each a list of words."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Word:
    text: str
    """With quotes and escapes removed. An expansion stands as `*`."""
    glob: bool = False
    variable: bool = False
    """It holds an expansion, so it may become any number of any words."""

    @property
    def literal(self) -> bool:
        return not (self.glob or self.variable)


UNKNOWN = Word("*", variable=True)


@dataclass(frozen=True)
class Command:
    words: tuple[Word, ...]
    lead: tuple[Word, ...] = ()
    """The wrappers' words before it, such as `sudo -n`."""

    @property
    def program(self) -> str:
        """Its name without folder or letter case, which some file systems ignore."""
        return self.words[0].text.rpartition("/")[2].lower()

    @property
    def arguments(self) -> tuple[Word, ...]:
        return self.words[1:]


@dataclass
class Script:
    commands: list[Command] = field(default_factory=list)
    """Each needs an allow rule."""
    incidental: list[Command] = field(default_factory=list)
    """Only deny and ask rules look at these: harmless wrappers, and what a runner such as `npx` seems to start."""
    reads: list[Word] = field(default_factory=list)
    writes: list[Word] = field(default_factory=list)
    """`reads` and `writes` are the files that it redirects input from and output to."""
    inputs: list[str] = field(default_factory=list)
    """The text of its here-documents and here-strings."""
    understood: bool = True
    """False when it may run commands beyond those listed."""
    plain: bool = True
    """False when it does more than its commands' names say: sets PATH, defines a function, writes a file."""
