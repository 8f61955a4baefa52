"""Importing, exporting and removing a site in the console."""

import json

from django.core.files.uploadedfile import SimpleUploadedFile

from bridge.models import Site

MINE = {"format": 1, "platform": "mine", "label": "<b>Mine", "origins": ["https://a.test", "https://b.test"]}
IMPORT = "/admin/bridge/site/import/"


def upload(client, definition):
    return client.post(IMPORT, {"file": SimpleUploadedFile("site.json", json.dumps(definition).encode("utf-16"))})


def test_nothing_is_stored_until_every_origin_has_been_shown(operator):
    shown = upload(operator, MINE)
    assert all(f"<code>{origin}</code>" in shown.text for origin in MINE["origins"])
    assert "<b>Mine" not in shown.text
    assert not Site.objects.exists()

    operator.post(IMPORT, {"agreed": shown.context["offered"]["text"]})

    assert operator.get("/admin/bridge/site/export/mine/").json() == MINE | {"selectors": {}}
    assert "/admin/bridge/site/remove/mine/" in operator.get("/admin/bridge/site/").text
    operator.post("/admin/bridge/site/remove/mine/")
    assert not Site.objects.exists()


def test_another_sites_origin_is_refused_at_either_step(operator):
    taken = MINE | {"origins": ["https://claude.ai"]}
    for response in (upload(operator, taken), operator.post(IMPORT, {"agreed": json.dumps(taken)})):
        assert "belongs to the site claude" in response.text
    assert not Site.objects.exists()


def test_a_viewer_can_neither_import_nor_remove(viewer):
    Site.objects.create(platform="mine", definition=MINE)
    assert viewer.post(IMPORT, {"agreed": json.dumps(MINE)}).status_code == 403
    assert viewer.post("/admin/bridge/site/remove/mine/").status_code == 403
