"""Connecting and disconnecting. A file that must be left alone does not stop the rest."""

import time
from typing import NamedTuple

from lib.memory import Memory
from lib.output import warn
from lib.work.wake import wake
from serve.clients import entry
from serve.clients.known import McpClient, clients
from serve.clients.settings_files import CannotEdit
from session import readers
from session.capture.keys import CONNECTED
from session.capture.source import RECORD, Source


class ConnectResult(NamedTuple):
    done: list[str]
    troubles: list[str]


def _remove(client: McpClient) -> ConnectResult:
    outcome = ConnectResult([], [])
    for file in client.files:
        try:
            if file.remove():
                outcome.done.append(f"Removed the server from {file.path}.")
        except CannotEdit as cause:
            outcome.troubles.append(f"{cause}, so the file was left alone; remove our entry from it by hand.")
    return outcome


def connect(memory: Memory, client: McpClient) -> ConnectResult:
    if client.has_plugin:
        outcome = _remove(client)  # a second server would offer every tool twice
        outcome.done.append(f"{client.title} already has the server through the plugin.")
        return outcome
    outcome, ours = ConnectResult([], []), entry.make(memory.places)
    for file in client.files:
        try:
            added = f"Added the server to {file.path}; restart the client to use it."
            outcome.done.append(added if file.add(ours) else f"{file.path} already has the server.")
        except CannotEdit as cause:
            outcome.done.append(f"Paste this into {file.path}:\n{file.to_paste(ours)}")
            outcome.troubles.append(f"{cause}, so the file was left alone; paste in the entry shown.")
    if client.swept:
        memory.values.set(CONNECTED, dict.fromkeys(client.swept, time.time()) | memory.values.get(CONNECTED))
        wake(memory.places)
        outcome.done.append(f"{client.title}'s sessions are recorded from now on; `episodic import` adds past ones.")
    return outcome


def disconnect(memory: Memory, client: McpClient) -> ConnectResult:
    outcome, swept = _remove(client), memory.values.get(CONNECTED)
    if swept.keys() & client.swept:
        memory.values.set(CONNECTED, {agent: since for agent, since in swept.items() if agent not in client.swept})
        for found in readers.discover(client.swept):  # a waiting job would record what is said from now on
            memory.queue.cancel(RECORD, Source.found(found).key)
        outcome.done.append(f"{client.title}'s sessions are no longer recorded; those already saved are kept.")
    return outcome


def disconnect_all(memory: Memory) -> None:
    """Undoes every `connect`, warning of each file that it must leave alone."""
    for client in clients(memory.config).values():
        for trouble in disconnect(memory, client).troubles:
            warn(trouble)
