"""The node's HTTP side: the owner's API, the pages, and the WebSocket. server/site.py starts it."""
