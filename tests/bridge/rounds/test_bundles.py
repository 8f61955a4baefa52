"""Text files that go as one bundle."""

import pytest

from tests.support.rounds import ask, attachment, bind_thread, consent_of, download, grant, read

KEY = "ghp_" + "a1B2" * 9


def text(label, data=b"notes", folder=None):
    return attachment("file", data, folder and folder / label) | {"bundle_as": label}


def sixty(size):
    return [text(f"src/m{number}.py", f"value = {number}\n".encode().ljust(size, b"#")) for number in range(60)]


@pytest.mark.parametrize(
    ("features", "size", "task", "uploads"),
    [
        pytest.param([], 20, "Review.", 0, id="short"),
        pytest.param(["long_turns"], 500, "Review.", 0, id="within the site's budget"),
        pytest.param([], 500, "Review.", 1, id="a browser that does not check long turns"),
        pytest.param(["long_turns"], 1000, "Review.", 1, id="over the budget"),
        pytest.param([], 500, "Review. " * 2000, 1, id="with a long task"),
    ],
)
def test_a_project_costs_one_upload_at_most(shared, connect_relay, features, size, task, uploads):
    chat = bind_thread(connect_relay(shared, features=features))
    round = ask(shared, task, thread=chat.thread, attachments=sixty(size))
    consent = consent_of(shared, round)
    assert "send 60 files to chatgpt" in consent["title"]
    assert all(f"src/m{number}.py ({size:,} bytes)" in consent["detail"] for number in range(60))
    grant(shared, round)

    delivery = chat.delivery()
    assert len(delivery["attachments"]) == uploads
    assert all(file["name"] in delivery["text"] for file in delivery["attachments"])
    sent = delivery["text"] + "".join(download(shared, file).decode() for file in delivery["attachments"])
    assert task.strip() in sent
    assert [sent.count(f"File: src/m{number}.py\n```\nvalue = {number}\n") for number in range(60)] == [1] * 60


def test_a_bundle_that_the_site_refuses_goes_as_one_file(shared, chat):
    grant(shared, ask(shared, thread=chat.thread, attachments=sixty(60)))
    chat.receipt(chat.delivery(), "failed", reason="too_long")
    [file] = chat.delivery()["attachments"]
    assert "value = 59" in download(shared, file).decode()


def test_files_as_people_save_them_arrive_alike_masked_and_fenced(shared, chat):
    words = f"Größe prüfen, schön über die Straße\ntoken = {KEY}\n```\n"
    forms = [
        words.encode(),
        words.encode("utf-8-sig"),
        words.replace("\n", "\r\n").encode("utf-16"),
        words.encode("cp1252"),
    ]
    grant(shared, ask(shared, thread=chat.thread, attachments=[text("a\nFile: b", data) for data in forms]))
    typed = chat.delivery()["text"]
    assert typed.count("File: a⟨U+000A⟩File: b\n````\nGröße prüfen, schön über die Straße\ntoken = [masked:") == 4
    assert KEY not in typed


def test_a_binary_cannot_be_bundled(shared):
    response = shared.api("POST", "/rounds", {"task": "?", "attachments": [text("a.bin", bytes(range(256)) * 4)]})
    assert (response.status_code, "a.bin cannot be bundled" in response.json()["message"]) == (422, True)


def test_a_saved_rule_covers_only_ordinary_files_of_its_folder(shared, relay, tmp_path):
    (folder := tmp_path / "project").mkdir()

    def asks(*more):
        files = [text("src/a.py", folder=folder), *more]
        return read(shared, ask(shared, host="cli", folder=str(folder), attachments=files))

    grant(shared, asks(), "always")
    assert asks(text("b.py", folder=folder))["consent_id"] is None
    for file in (text("b.py", folder=tmp_path), text(".env", folder=folder), text("no-path.py")):
        assert file["bundle_as"] in consent_of(shared, asks(file))["detail"]
