from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from bridge.deliveries import outbox
from bridge.deliveries.models import Delivery
from conductor.console import markup
from conductor.console.actions import STEER, actor_of, row_action
from conductor.console.bases import RecordAdmin
from instructions.conversations.admin import link_to, timeline_url


@admin.register(Delivery)
class DeliveryAdmin(RecordAdmin):
    about = "The turns that Conductor types into chats. One counts as sent only when the site has taken it."
    when_empty = "Nothing has been typed into a chat yet."
    list_display = ["marker", "outcome", "why", "chat", "queued"]
    list_filter = ["state"]
    plain_texts = ("text",)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Delivery]:
        return Delivery.objects.prefetch_related("conversation").defer("body", "text_only_body")

    def page_of(self, row: Delivery) -> str:
        return timeline_url(row.conversation_id, row.created_at)

    @admin.display(description="state")
    def outcome(self, delivery: Delivery) -> str:
        return markup.pill(delivery.state)

    def why(self, delivery: Delivery) -> str:
        return markup.visible(delivery.explanation)

    @admin.display(description="conversation")
    def chat(self, delivery: Delivery) -> str:
        return link_to(delivery.conversation)

    def queued(self, delivery: Delivery) -> str:
        return markup.moment(delivery.created_at)

    @row_action(STEER)
    def retry(self, request: HttpRequest, delivery: Delivery) -> str:
        outbox.retry(delivery, actor=actor_of(request))
        return "It is queued again."

    @row_action(STEER)
    def drop(self, request: HttpRequest, delivery: Delivery) -> str:
        outbox.drop(delivery, actor=actor_of(request))
        return "Dropped. It will not be sent."

    @row_action(STEER)
    def mark_sent(self, request: HttpRequest, delivery: Delivery) -> str:
        outbox.mark_sent(delivery, actor=actor_of(request))
        return "Marked as sent."
