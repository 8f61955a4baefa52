import pytest

from bridge.hosts.driver.task_files import read_tasks, write_answer
from conductor.client import ClientError

pytestmark = pytest.mark.pure


def test_answers_whose_names_are_too_long_for_a_file_are_each_written(tmp_path):
    paths = [write_answer(tmp_path, {"name": "語" * 99 + end, "reply": end}) for end in "ab"]
    assert [path.read_text() for path in paths] == ["a\n", "b\n"]


@pytest.mark.parametrize("name", ["a.jsonl", "a.ndjson"])
def test_a_bad_line_of_json_is_named_by_its_number(tmp_path, name):
    (tmp_path / name).write_text('"One"\n\n{"task": Two}\n')
    with pytest.raises(ClientError, match=r"Line 3 of .* column 10"):
        read_tasks(tmp_path / name, "reviewer")


def test_a_table_is_not_taken_for_a_task_on_each_line(tmp_path):
    (tmp_path / "a.tsv").write_text("name\ttask\na\tOne\n")
    with pytest.raises(ClientError, match="is not read"):
        read_tasks(tmp_path / "a.tsv", "reviewer")
