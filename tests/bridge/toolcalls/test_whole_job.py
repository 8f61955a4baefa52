import pytest

from tests.support.tool_calls import mend_a_failing_test, over_stdio


@pytest.mark.slow
@pytest.mark.exhaustive
def test_the_official_client_mends_a_test_through_an_approval_of_over_a_minute(server):
    with over_stdio(server) as client:
        mend_a_failing_test(client, server)
