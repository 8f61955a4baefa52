from datetime import datetime
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin
from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html
from django.utils.http import urlencode
from unfold.widgets import UnfoldAdminCheckboxSelectMultipleWidget

from conductor.console import markup
from conductor.console.actions import STEER, actor_of, row_action
from conductor.console.bases import ConsoleAdmin, RecordAdmin, column
from instructions.conversations import finding, holds, naming
from instructions.conversations.binding import bind, change_binding, unbind
from instructions.conversations.lookup import Chat, binding_of
from instructions.conversations.models import Binding, Conversation, Hold
from instructions.nodes.online import survey

CHATS_OFFERED = 200


def timeline_url(conversation_id: int, until: datetime | None = None) -> str:
    """With `until`, the page of the timeline that starts with what happened then."""
    page = reverse("console:timeline", args=[conversation_id])
    return f"{page}?{urlencode({'until': until.isoformat()})}" if until else page


def chat_name(conversation: Conversation) -> str:
    """A name may be in any script, so it is kept from turning the text around it."""
    if name := conversation.given_name or conversation.title:
        return format_html('<bdi class="c-name" title="{}">{}</bdi>', conversation, name)
    return markup.visible(conversation)


def link_to(conversation: Conversation) -> str:
    return format_html('<a class="c-link" href="{}">{}</a>', timeline_url(conversation.pk), chat_name(conversation))


class ChatRecordAdmin(RecordAdmin):
    """Lists rows that belong to a conversation. Each opens at its place in the timeline."""

    time_field = "created_at"
    unlisted: tuple[str, ...] = ()
    """Large fields that the list does not read."""
    list_filter: list[Any] = ["state"]
    outcome = column("state", markup.pill, "state")
    chat = column("conversation", link_to, "conversation")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        rows: QuerySet[Any] = self.model._default_manager.prefetch_related("conversation").defer(*self.unlisted)
        return rows

    def page_of(self, row: Any) -> str:
        return timeline_url(row.conversation_id, getattr(row, self.time_field))

    def when(self, row: Any) -> str:
        return markup.moment(getattr(row, self.time_field))


@admin.register(Conversation)
class ConversationAdmin(RecordAdmin):
    about = "Every chat that a browser has reported or a script has written to. Open one for its timeline."
    when_empty = "No conversations yet. Open a chat in a browser that has the extension, or try the playground."
    list_display = ["chat", "platform", "workspace", "state", "last_active"]
    list_filter = ["platform", ("binding", admin.EmptyFieldListFilter)]
    search_fields = finding.NAMES
    search_help_text = "A name, command or changed file"
    ordering = None  # type: ignore[assignment]
    chat = column("conversation", chat_name)
    last_active = column("last active", markup.moment, "active_at")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Conversation]:
        messages = Conversation.message_set.field.model._default_manager.filter(conversation=OuterRef("pk"))
        return (
            Conversation.objects.select_related("binding__workspace")
            .annotate(
                active_at=Coalesce(Subquery(messages.order_by("-pk").values("created_at")[:1]), "created_at"),
                last_source=Subquery(messages.order_by("-pk").values("source")[:1]),
                at_work=Subquery(messages.filter(settled_at=None).order_by("pk").values("state")[:1]),
                held=Exists(Hold.objects.filter(conversation=OuterRef("pk"))),
            )
            .order_by("-active_at")
        )

    def found_by(self, terms: list[str]) -> Q:
        return Q(*finding.by_work(terms), pk__in=finding.named(terms), _connector=Q.OR)

    def page_of(self, row: Conversation) -> str:
        return timeline_url(row.pk)

    def workspace(self, conversation: Any) -> str:
        if not (binding := binding_of(conversation)):
            return "named by each message" if conversation.last_source == "api" else "not connected"
        return format_html("{} {}", binding.workspace or "no workspace", markup.pill(binding.effective_mode))

    def state(self, conversation: Any) -> str:
        return markup.pill("held" if conversation.held else conversation.at_work or "idle")

    @row_action(STEER)
    def rename(self, request: HttpRequest, conversation: Conversation) -> str:
        name = request.POST.get("name", "")
        naming.rename(conversation.pk, name, actor=actor_of(request))
        # The message is kept in a cookie, which a purge cannot reach, so it does not quote the name.
        return "Renamed." if name.strip() else "It goes by its tab's title again."

    @row_action(STEER)
    def pause(self, request: HttpRequest, conversation: Conversation) -> str:
        holds.pause(conversation.pk, actor=actor_of(request))
        return "Paused. A step that is running runs to its end."

    @row_action(STEER)
    def resume(self, request: HttpRequest, conversation: Conversation) -> str:
        holds.resume(conversation.pk, actor=actor_of(request))
        left = holds.holds_on(conversation.pk).first()
        return f"Resumed, but it is still held: {left.text}" if left else "Resumed."


class BindingForm(forms.ModelForm[Binding]):
    nodes = forms.MultipleChoiceField(
        required=False,
        widget=UnfoldAdminCheckboxSelectMultipleWidget,
        help_text="The other machines and pools that this chat may run instructions on.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        names = {*self.instance.nodes, *(target for node, _ in survey() for target in node.targets)}
        self.fields["nodes"].choices = [(name, name) for name in sorted(names)]  # type: ignore[attr-defined]
        if not settings.CLUSTER:
            del self.fields["nodes"]


@admin.register(Binding)
class BindingAdmin(ConsoleAdmin):
    about = "A binding says what a chat may do. Nothing runs for a chat that has none."
    when_empty = "No chat is connected yet. Open one, click Conductor's icon and choose “Connect this chat”."
    journalled_by_use_cases = True
    empty_labels = {"conversation": "Choose a chat", "workspace": "None", "mode": "As the workspace"}
    list_display = ["chat", "workspace", "working_mode", "account", "strict", "connected"]
    list_select_related = ["conversation", "workspace"]
    ordering = ["-pk"]
    form = BindingForm
    readonly_fields = ["timeline", "account"]
    chat = column("conversation", chat_name, "conversation")
    timeline = column("conversation", link_to, "conversation")
    working_mode = column("mode", markup.pill, "effective_mode")
    account = column("account", markup.pill, "identity")
    connected = column("connected", markup.moment, "created_at")

    def get_fields(self, request: HttpRequest, obj: Binding | None = None) -> list[str]:
        first = ["timeline", "account"] if obj else ["conversation"]
        return [*first, "workspace", "mode", "strict", *(["nodes"] if settings.CLUSTER else [])]

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name == "conversation":
            free = Conversation.objects.filter(binding=None).exclude(site_id="", page_key="").order_by("-pk")
            asked_for = (request.POST or request.GET).get("conversation", "")
            offered = list(free.values_list("pk", flat=True)[:CHATS_OFFERED])
            if asked_for.isdecimal() and len(asked_for) < 19:
                offered.append(int(asked_for))
            kwargs |= {"queryset": free.filter(pk__in=offered), "help_text": "The newest chats that have no binding."}
        return super().formfield_for_foreignkey(db_field, request, **kwargs)

    def save_model(self, request: HttpRequest, obj: Binding, form: Any, change: bool) -> None:
        actor, changed = actor_of(request), set(form.changed_data)
        if not change:
            chat = Chat(obj.conversation.platform, obj.conversation.site_id, obj.conversation.page_key)
            obj.pk = bind(chat, obj.workspace, mode=obj.mode, actor=actor).pk
            obj._state.adding = False
            changed -= {"conversation", "workspace", "mode"}
        if changed:
            change_binding(obj, actor=actor, **{name: form.cleaned_data[name] for name in changed})

    def delete_model(self, request: HttpRequest, obj: Binding) -> None:
        unbind(obj, actor=actor_of(request))
