from django.contrib import admin
from django.db.models import Prefetch, Q, QuerySet
from django.http import HttpRequest

from conductor.console import markup
from conductor.console.actions import STEER, actor_of, row_action
from conductor.console.bases import column
from conductor.errors import Conflict
from instructions.conversations.admin import ChatRecordAdmin, link_to, timeline_url
from instructions.language.dedupe_keys import instruction_key_source
from instructions.pipeline.cancelling import cancel_message
from instructions.pipeline.finding import steps_matching
from instructions.pipeline.models import Instruction, Message
from instructions.pipeline.stages.reply import summarize

KEY_CHARACTERS = 64


def step_url(step: Instruction) -> str:
    return f"{timeline_url(step.message.conversation_id, step.message.created_at)}#step-{step.pk}"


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


@admin.register(Instruction)
class InstructionAdmin(ChatRecordAdmin):
    about = "Every step that a model asked for. Each opens in its conversation's timeline."
    when_empty = "No instruction has arrived yet."
    list_display = ["step", "summary", "outcome", "chat", "when"]
    list_display_links = ["step", "summary"]
    list_filter = ["state", "changes"]
    search_fields = ["words__folded"]
    search_help_text = "A tool, command or file"
    plain_texts = ("result", "key_source")
    key_source = staticmethod(key_source)
    chat = column("conversation", link_to, "message.conversation")
    when = column("when", markup.moment, "message.created_at")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Instruction]:
        # Not a join, which the database would also make for all the rows that come before this page.
        their_messages = Prefetch("message", Message.objects.select_related("conversation").defer("raw_text", "reply"))
        return Instruction.objects.prefetch_related(their_messages).defer("result", "error")

    def page_of(self, row: Instruction) -> str:
        return step_url(row)

    def found_by(self, terms: list[str]) -> Q:
        return steps_matching(terms) | (Q(dedupe_key=terms[0]) if len(terms[0]) == KEY_CHARACTERS else Q())

    @admin.display(description="tool")
    def step(self, step: Instruction) -> str:
        return markup.visible(step.tool if step.target == "conductor" else step)

    def summary(self, step: Instruction) -> str:
        return markup.code(line) if (line := summarize(step)) else self.empty_value_display
