"""OAuth 2.1 through django-oauth-toolkit, with Django settings and a database of the listener's own.

Only `starting` can be imported before those settings are made.
"""
