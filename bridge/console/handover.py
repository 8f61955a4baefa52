"""The page that shows what a new chat would be told, and has a browser open one."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from bridge.browsers import platforms
from bridge.console.layout import show
from bridge.handover.moving import request_new_chat
from bridge.relay.primers import handover_primer
from conductor.console.actions import STEER, actor_of, require, showing_refusals
from instructions.conversations.admin import timeline_url
from instructions.conversations.lookup import binding_of
from instructions.conversations.models import Conversation


def handover(request: HttpRequest, pk: int) -> HttpResponse:
    require(request, STEER)
    require(request, "instructions.view_conversation")
    require(request, "instructions.change_binding")
    conversation = get_object_or_404(Conversation.objects.select_related("binding__workspace"), pk=pk)
    if (binding := binding_of(conversation)) is None:
        messages.error(request, "This chat is no longer connected.")
        return redirect(timeline_url(pk))
    with showing_refusals(request):
        if request.method == "POST":
            asked = request_new_chat(binding, request.POST.get("platform", ""), actor=actor_of(request))
            opening = f"{asked.browser} is opening a new chat on {asked.platform}."
            messages.success(request, f"{opening} Read the primer there, add your task, and send it.")
        else:
            primer = handover_primer(binding, conversation.platform)
            title = f"Continue {conversation.name} in a new chat"
            return show(request, "handover", title, primer=primer, sites=platforms.named(), back=timeline_url(pk))
    return redirect(timeline_url(pk))
