"""What a check says to the model, and what it looks for in the answers."""

from bridge.checks.models import SiteCheck
from bridge.checks.stages import Stage
from bridge.deliveries.alterations import NOTE_ROOM
from instructions.language import parse_message
from instructions.pipeline.stages.reply import MARKER_ROOM, for_model
from instructions.targets.base import Reach
from instructions.targets.registry import Targets
from instructions.workspaces.models import Workspace

FILE_NAME = "conductor-check.txt"
# Here and not in the template, since an editor or a formatter would tidy it.
SAMPLE = (
    "```python\ndef f(a_b, *c):\n    return r'\\d+ \\_'  # two  spaces\n\n\tif a < b & c: pass\n```\n"
    "# _a_ **b** [c](d) `e` <b>&amp;</b> ~f~ | g: h!\n- item\n你好，世界 こんにちは 🙂👩‍💻"
)
FILLER = "This line only makes the message long.\n"


def word_for(check: SiteCheck, stage: Stage) -> str:
    """The word that proves a stage, by coming back in an answer."""
    start = 8 * (Stage.BLOCK, Stage.RESULT, Stage.UPLOAD, Stage.LONG).index(stage)
    return check.nonce[start : start + 8]


def compose(check: SiteCheck, stages: list[Stage], budget: int) -> str:
    """The message that tries these stages."""
    context = {stage.value: word_for(check, stage) for stage in stages} | {"sample": SAMPLE, "file": FILE_NAME}
    if Stage.LONG in stages:
        room = budget - MARKER_ROOM - NOTE_ROOM - len(for_model("check", word=context))
        context["filler"] = FILLER * (room // len(FILLER))
    return for_model("check", word=context)


def file_content(check: SiteCheck) -> bytes:
    return f"The file's word is {word_for(check, Stage.UPLOAD)}\n".encode()


def is_proved(check: SiteCheck, stage: Stage, answer: str) -> bool:
    word = word_for(check, stage)
    if stage != Stage.BLOCK:
        return word in answer
    calls = parse_message(answer, Targets(Reach(Workspace()))).calls
    return any(call.params == {"command": f"echo {word}"} for call in calls)
