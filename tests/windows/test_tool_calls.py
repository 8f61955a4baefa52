"""`conductor mcp --tools`, with the official client."""

from tests.support.tool_calls import over_stdio, said


def test_two_clients_at_once_write_and_read_over_standard_input_and_output(server):
    with over_stdio(server) as first, over_stdio(server) as second:
        assert not first.finish("files_write", path="über mcp.txt", content="汉字 é\n").is_error
        assert said(second.finish("files_read", path="über mcp.txt")) == "汉字 é\n"
    assert server.query("SELECT COUNT(DISTINCT owner) FROM bridge_callsession") == [(2,)]
