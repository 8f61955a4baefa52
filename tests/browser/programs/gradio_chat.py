"""A Gradio `ChatInterface` as its quickstart makes one. Arguments: the port, and the address of the scripted model."""

import json
import sys
import urllib.request


def refuse_other_hosts(event, arguments):
    """Gradio is told to make no outside request. If it tries one all the same, that fails here, and shows."""
    address = {"socket.connect": arguments[1:], "socket.getaddrinfo": [arguments]}.get(event, [None])[0]
    if isinstance(address, tuple) and address[0] != "127.0.0.1":
        print(f"Refused to reach {address[0]}", flush=True)
        raise OSError("only loopback may be reached")


def answer(message, history):
    request = urllib.request.Request(sys.argv[2], json.dumps(message).encode())
    text = ""
    with urllib.request.urlopen(request) as pieces:
        for piece in pieces:
            yield (text := text + json.loads(piece))


if __name__ == "__main__":
    sys.addaudithook(refuse_other_hosts)
    import gradio

    theme = gradio.themes.Default(font=["sans-serif"], font_mono=["monospace"])
    chat = gradio.ChatInterface(answer, analytics_enabled=False)
    chat.launch(server_name="127.0.0.1", server_port=int(sys.argv[1]), theme=theme, ssr_mode=False)
