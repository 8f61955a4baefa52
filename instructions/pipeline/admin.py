from django.contrib import admin, messages
from django.db.models import Prefetch, QuerySet
from django.http import HttpRequest
from django.template.defaultfilters import pluralize

from conductor.console import markup
from conductor.console.actions import STEER, actor_of, row_action
from conductor.errors import Conflict
from conductor.visible import make_visible
from instructions.conversations.admin import ChatRecordAdmin, link_to, timeline_url
from instructions.language.keys import instruction_key_source
from instructions.pipeline.cancelling import cancel_message
from instructions.pipeline.models import Instruction, Message
from instructions.pipeline.replies import summarize
from instructions.pipeline.undoing import undo_message

FILES_NAMED = 5


def key_source(step: Instruction) -> str:
    """The text whose SHA-256 is the step's dedupe key."""
    message = step.message
    platform = message.conversation.platform
    return instruction_key_source(platform, message.site_id, message.assistant_message_id, step.call)


@admin.register(Message)
class MessageAdmin(ChatRecordAdmin):
    about = "The assistant messages that reached Conductor. Each opens in its conversation's timeline."
    when_empty = "No message has arrived yet."
    list_display = ["__str__", "outcome", "chat", "source", "when"]
    list_filter = ["state", "source"]
    unlisted = plain_texts = ("raw_text", "reply")

    @row_action(STEER)
    def cancel(self, request: HttpRequest, message: Message) -> str:
        if message.settled_at:
            raise Conflict("finished", "This message had already finished.")
        cancel_message(message, actor=actor_of(request))
        return "Cancelled."

    @row_action(STEER)
    def undo(self, request: HttpRequest, message: Message) -> str:
        undone = undo_message(message, actor=actor_of(request))
        if undone.kept:
            # Named in part, since a message travels in a cookie and past its size would be stored in the session.
            names = ", ".join(make_visible(path[-80:]) for path in undone.kept[:FILES_NAMED])
            more = f" and {len(undone.kept) - FILES_NAMED} more" if undone.kept[FILES_NAMED:] else ""
            messages.warning(request, f"Changed since, and so left alone: {names}{more}.")
        if undone.note:
            messages.info(request, undone.note)
        return f"Undone: {len(undone.restored)} file{pluralize(len(undone.restored))} restored."


@admin.register(Instruction)
class InstructionAdmin(ChatRecordAdmin):
    about = "Every step that a model asked for. Each opens in its conversation's timeline."
    when_empty = "No instruction has arrived yet."
    list_display = ["step", "summary", "outcome", "chat", "when"]
    list_display_links = ["step", "summary"]
    list_filter = ["state", "changes"]
    search_fields = ["tool", "params", "=dedupe_key"]
    plain_texts = ("result", "key_source")
    key_source = staticmethod(key_source)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Instruction]:
        # A join would be made for every row before the page's, too.
        their_messages = Prefetch("message", Message.objects.select_related("conversation").defer("raw_text", "reply"))
        return Instruction.objects.prefetch_related(their_messages).defer("result", "error")

    def page_of(self, row: Instruction) -> str:
        return timeline_url(row.message.conversation_id, row.message.created_at)

    @admin.display(description="tool")
    def step(self, step: Instruction) -> str:
        return markup.visible(step.tool if step.target == "conductor" else step)

    def summary(self, step: Instruction) -> str:
        return markup.code(line) if (line := summarize(step)) else ""

    @admin.display(description="conversation")
    def chat(self, step: Instruction) -> str:
        return link_to(step.message.conversation)

    def when(self, step: Instruction) -> str:
        return markup.moment(step.message.created_at)
