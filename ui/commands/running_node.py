"""Lets a command find the node that runs in a data folder, and call it as its owner."""

import json
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from typing import Any
from urllib.parse import urlsplit

from node.errors import Problem
from node.storage.folder import DataFolder, FolderInUse, write_private

FILE = "listener"
PATIENCE_S = 30


def leave_address(folder: DataFolder, url: str, token: str | None) -> None:
    with suppress(OSError):  # A full disk must not keep the node from starting.
        write_private(folder.path / FILE, json.dumps([url, token]).encode())


class RunningNode:
    def __init__(self, folder: DataFolder) -> None:
        """Raises Problem unless a node holds the folder: its last port may be anyone's by now."""
        if not (folder.path.is_dir() and _is_in_use(folder)):
            raise Problem(f"No node is running in {folder.path}. Start it first, or check --data-dir.")
        try:
            self._url, self._token = json.loads((folder.path / FILE).read_bytes())
        except (OSError, ValueError, TypeError) as error:
            raise Problem(f"The node in {folder.path} has not said where it listens; restart it.") from error

    def call(self, zome: str, function: str, **arguments: object) -> Any:
        return self.post(f"/fn/{zome}/{function}", **arguments)

    def post(self, path: str, **arguments: object) -> Any:
        headers = {"Authorization": f"Bearer {self._token}"} if self._token else {}
        try:
            with closing(HTTPConnection(urlsplit(self._url).netloc, timeout=PATIENCE_S)) as connection:
                connection.request("POST", path, json.dumps(arguments), headers)
                response = connection.getresponse()
                answer = json.load(response)
        except (OSError, HTTPException, ValueError) as error:
            raise Problem(
                f"The node does not answer at {self._url}. If it is starting, try again."
            ) from error
        if response.status != 200:
            raise Problem(answer["message"])
        return answer


def _is_in_use(folder: DataFolder) -> bool:
    with suppress(FolderInUse), folder.claimed():
        return False
    return True
