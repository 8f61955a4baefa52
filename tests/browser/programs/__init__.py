"""Chat pages that others wrote, each served by its own program on loopback, before a scripted model.

    with llama_cpp(folder) as page:    # or gradio(folder)
        page.script("First answer", lambda prompt: "Second answer, and every later one")
        browser.open(page.origin)
        page.prompts                   # the last user message of each request, in order

`.ci/install` installs both programs. A browser's proxy refuses whatever their pages ask of other hosts.
"""

from tests.browser.programs.serving import gradio, llama_cpp

__all__ = ["gradio", "llama_cpp"]
