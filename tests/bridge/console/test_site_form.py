"""A site's form, as a person fills it in."""

import json

import pytest

from bridge.browsers import editing, shipped, sites
from bridge.models import Site

CLAUDE = shipped.definitions()["claude"]
OWN = {"format": 1, "platform": "own", "label": "Own", "origins": ["https://chat.own.test"]}
ADD, PAGE = "/admin/bridge/site/add/?platform=claude", "/admin/bridge/site/"


def submit(operator, url, **changes):
    """Send the form as it was shown, with these changes, and return its errors."""
    shown = operator.get(url).context["adminform"].form
    response = operator.post(url, {field.name: field.value() or "" for field in shown} | changes)
    return {} if response.status_code == 302 else response.context["adminform"].form.errors


@pytest.mark.parametrize(
    ("changes", "field", "error"),
    [
        ({"send": "#go\nbutton[[ >>> !!"}, "send", "is not a CSS selector"),
        ({"stop": "//button"}, "stop", "XPath is not supported"),
        ({"platform": "cluade", "definition": ""}, "platform", "There is no site 'cluade'"),
        ({"platform": "cluade"}, "definition", "this site is cluade, and not claude"),
        ({"definition": '{"format": 1,'}, "definition", "This is not JSON"),
        ({"platform": "chats", "definition": json.dumps(OWN | {"platform": "chats"})}, "definition", "is taken"),
        ({"definition": "[]"}, "definition", "is a JSON object"),
        ({"definition": json.dumps(CLAUDE | {"selectors": {"Send": ["a"]}})}, "definition", "selectors.Send"),
    ],
)
def test_a_mistake_is_named_at_its_field_and_nothing_is_saved(operator, changes, field, error):
    errors = submit(operator, ADD, **changes)
    assert list(errors) == [field]
    assert error in errors[field][0]
    assert not Site.objects.exists()


def test_a_repair_is_stored_only_when_the_definition_is_changed_and_a_reset_takes_it_back(operator):
    assert submit(operator, ADD, send="#go") == {}
    site = Site.objects.get()
    assert (site.selectors, site.definition) == ({"send": ["#go"]}, None)

    repaired = CLAUDE | {"label": "Claude <b>"}
    assert submit(operator, f"{PAGE}{site.pk}/change/", definition=json.dumps(repaired)) == {}
    assert Site.objects.values_list("selectors", "definition").get() == ({"send": ["#go"]}, repaired)
    page = operator.get(PAGE).text
    assert "Claude &lt;b&gt;, at https://claude.ai" in page
    assert "An operator has changed its definition" in page

    operator.post(f"{PAGE}{site.pk}/reset/")
    assert not Site.objects.exists()


def test_an_added_site_is_edited_and_cannot_lose_its_definition(operator):
    url = f"{PAGE}{Site.objects.create(platform='own', definition=OWN).pk}/change/"
    assert "needs its definition" in submit(operator, url, definition="")["definition"][0]
    assert submit(operator, url, definition=json.dumps(OWN | {"label": "Mine"})) == {}
    assert Site.objects.get().label == "Mine"


def test_a_site_to_whose_origin_the_server_has_moved_is_kept_from_browsers_and_shown_as_failing(operator, settings):
    site = Site.objects.create(platform="own", definition=OWN)
    assert sites.settings_for_browsers()["own"]["definition"] == OWN

    settings.PUBLIC_URL = OWN["origins"][0]

    assert "definition" not in sites.settings_for_browsers()["own"]
    assert "is now Conductor's own" in editing.failures_of(site)[0]


def test_a_row_from_the_first_release_opens_and_is_shown_as_failing_until_it_is_mended(operator):
    site = Site.objects.create(platform="claude", selectors={"Send": ["#go"], "stop": ["//button"]})
    for page in (PAGE, "/admin/"):
        text = operator.get(page).text
        assert "There is no control &#x27;Send&#x27;" in text
        assert "XPath is not supported" in text

    assert submit(operator, f"{PAGE}{site.pk}/change/", send="#go", stop="") == {}
    assert "failing" not in operator.get(PAGE).text


def test_the_page_gives_each_site_s_evidence(operator):
    views = {view.site.platform: view for view in operator.get(PAGE).context["sites"]}
    assert (views["claude"].evidence.split(":")[0], views["claude"].is_off) == ("Recorded", False)
    assert (views["zai"].evidence.split(":")[0], views["zai"].is_off) == ("Only described", True)
