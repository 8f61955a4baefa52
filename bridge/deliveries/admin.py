from django.contrib import admin
from django.http import HttpRequest

from bridge.deliveries import outbox
from bridge.deliveries.models import Delivery
from conductor.console import markup
from conductor.console.actions import STEER, actor_of, row_action
from instructions.conversations.admin import ChatRecordAdmin


@admin.register(Delivery)
class DeliveryAdmin(ChatRecordAdmin):
    about = "The turns that Conductor types into chats. One counts as sent only when the site has taken it."
    when_empty = "Nothing has been typed into a chat yet."
    list_display = ["marker", "outcome", "why", "chat", "when"]
    unlisted = ("body", "text_only_body")
    plain_texts = ("text",)

    def why(self, delivery: Delivery) -> str:
        return markup.visible(delivery.explanation)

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
