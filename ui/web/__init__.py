"""The node's HTTP side: the owner's API, the pages, and the WebSocket.

Owner-only routes go in owner.py, and their controls in ui/static/pages/owner.html and ui/static/owner.js.
Scripts add commands and the reconnect callback through `Site.hooks`.
"""

from ui.web.site import Site, serve

__all__ = ["Site", "serve"]
