"""The console over plain HTTP, as a signed-in browser without scripts would use it."""

import html
import re

import requests


def text_of(response):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


class Console(requests.Session):
    def __init__(self, server):
        super().__init__()
        self.trust_env = False
        self.root = f"{server.url}/admin/"
        self.get(server.cli("console").stdout.split()[0]).raise_for_status()

    def page(self, path="", **options):
        response = self.get(self.root + path.removeprefix("/admin/"), timeout=60, **options)
        assert response.status_code == 200, (path, response.status_code)
        return response

    def submit(self, path, /, **fields):
        """Post a form, and return the page that it leads to."""
        fields["csrfmiddlewaretoken"] = self.cookies["conductor_csrf"]
        response = self.post(self.root + path, fields, timeout=60)
        assert response.status_code == 200, (path, response.status_code)
        return response

    def act(self, path, /, **fields):
        return text_of(self.submit(path, **fields))
