"""Exporting a site's definition, importing one once its origins have been shown, and removing an added site."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.utils.http import content_disposition_header

from bridge.adding import files, keeping
from bridge.console.layout import show
from conductor.console.actions import actor_of, go_back, require, showing_refusals
from conductor.errors import Invalid


def export_site(request: HttpRequest, platform: str) -> HttpResponse:
    require(request, "bridge.view_site")
    with showing_refusals(request):
        headers = {"Content-Disposition": content_disposition_header(True, f"{platform}.site.json")}
        return JsonResponse(keeping.exported(platform), headers=headers, json_dumps_params={"indent": 2})
    return redirect("console:sites")


def import_site(request: HttpRequest) -> HttpResponse:
    """The first post brings the file. The second brings back the very definition that the person was shown."""
    require(request, "bridge.add_site")
    name, replace = request.POST.get("name", ""), "replace" in request.POST
    if replace:
        require(request, "bridge.change_site")
    offered = None
    if request.method == "POST":
        with showing_refusals(request):
            agreed = request.POST.get("agreed", "")
            definition = keeping.imported(agreed) if agreed else keeping.imported(_uploaded(request), name)
            keeping.check(definition, replace=replace)
            if agreed:
                keeping.keep(definition, replace=replace, actor=actor_of(request))
                messages.success(request, f"{definition.label} is imported. Switch it on in the popup, and check it.")
                return redirect("console:sites")
            offered = {"site": definition, "text": definition.model_dump_json(exclude_unset=True)}
    return show(request, "site_import", "Import a site", offered=offered, name=name, replace=replace)


def _uploaded(request: HttpRequest) -> str:
    if not (file := request.FILES.get("file")):
        raise Invalid("no_file", "Choose the file of an exported site.")
    return files.text_of(file)


def remove_site(request: HttpRequest, platform: str) -> HttpResponse:
    require(request, "bridge.change_site")
    with showing_refusals(request):
        keeping.remove(platform, actor=actor_of(request))
        messages.success(request, f"{platform} is removed. Its chats are disconnected, and their records stay.")
    return go_back(request)
