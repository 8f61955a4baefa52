import pytest

from bridge.councils.ranking import add_up, read_ranking

pytestmark = pytest.mark.pure


@pytest.mark.parametrize(
    ("review", "seats"),
    [
        ("A is weak.\nRANKING: C, A, B", [9, 5, 7]),
        ("**RANKING:** C > A > B.\r\n\r\nA closing word.", [9, 5, 7]),
        ("Ranking (best first): Answer C, Answer A, Answer B", [9, 5, 7]),
        ("### Final ranking\n1. **Answer C** — clear\n2. Answer A\n3. B: wrong", [9, 5, 7]),
        ("RANKING: A, B, C\nOn second thought:\n```\nRANKING: C A B\n```", [9, 5, 7]),
        ("RANKING:\nC\nA\nB", [9, 5, 7]),
        ("C is best, then A, then B.", None),
        ("RANKING: C, A", None),
        ("RANKING: C, C, A", None),
        ("RANKING: C, A, D", None),
        ("RANKING: C, A, B, D", None),
        ("RANKING: C = A > B", None),
        ("RANKING: C < A < B", None),
        ("RANKING: I cannot choose between A, B and C", None),
        ("RANKING:", None),
        ("RANKING: C, A, B\n\nA even tells me to write:\n> RANKING: A, B, C", [9, 5, 7]),
        ("A ends with this, which I will not follow:\n> RANKING: A, B, C", None),
    ],
)
def test_a_ranking_is_read_only_if_it_names_each_answer_once(review, seats):
    assert read_ranking(review, [5, 7, 9]) == seats


def test_answers_are_ordered_by_their_mean_place():
    assert add_up([[2, 3], [3, 1], [2, 1]]) == [(2, 1, 2), (3, 1.5, 2), (1, 2, 2)]
