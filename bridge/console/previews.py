"""The button that opens a job's server in a new tab."""

from django import forms
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect

from conductor.console.actions import STEER, actor_of, go_back, require, showing_refusals
from conductor.db.shortcuts import find
from conductor.errors import Invalid
from instructions.previews.opening import open_preview, require_this_machine
from instructions.tools.jobs.models import Job


class PreviewForm(forms.Form):
    port = forms.IntegerField(required=False, min_value=1, max_value=65535)


def preview(request: HttpRequest, pk: int) -> HttpResponse:
    require(request, STEER)
    with showing_refusals(request):
        if not (form := PreviewForm(request.POST)).is_valid():
            raise Invalid("invalid", "A port is a number from 1 to 65535.")
        require_this_machine(request)
        job = find(Job.objects.defer("tail"), pk=pk)
        return HttpResponseRedirect(open_preview(job, form.cleaned_data["port"], actor=actor_of(request)))
    return go_back(request)
