"""Reads a game into the state blocks that pages draw. No block's cost grows with the crowd."""

import zlib
from itertools import islice

from crdt.ballots import Tally
from crdt.court import LEFT, RIGHT, TEAMS
from crdt.rules import UNIT
from ui.web.frames import Json
from zomes.bench import Seat
from zomes.game import Game, View
from zomes.membership import Kind
from zomes.seats import OWNER
from zomes.table import Table

OWNERS_ROSTER = 24
GUESTS_ROSTER = 5
"""Names per team. Five of the longest, twice, leave a guest's whole state under 4 kB."""
HIDDEN_NAME = "Player"

NO_GAME: Json = dict.fromkeys(("game", "ball", "paddles", "score", "serve", "gauges", "teams", "roster"))


def letter(team: int | None) -> str | None:
    return None if team is None else TEAMS[team]


def game_title(game_id: str, name: str) -> str:
    return name or f"Game {game_id[:4]}"


def player_id(agent: bytes, seat_id: str = OWNER) -> str:
    return agent.hex()[:12] if seat_id == OWNER else seat_id


def game_block(game: Game) -> Json:
    rules = game.rules
    return {
        "id": game.id.hex(),
        "name": game_title(game.id.hex(), game.name),
        "live": rules.live,
        "width": rules.width / UNIT,
        "height": rules.height / UNIT,
        "paddleHeight": rules.paddle_height / UNIT,
        "turnMs": rules.turn_ms,
        "points": rules.points,
    }


def court_blocks(view: View, turns_per_second: float) -> Json:
    """The ball's speed is given only so that a page can draw between frames; 0 leaves it still."""
    court = view.court
    pace = turns_per_second if view.moving else 0
    return {
        "ball": {
            "x": _units(court.x),
            "y": _units(court.y),
            "vx": _units(court.vx * pace),
            "vy": _units(court.vy * pace),
        },
        "paddles": {"L": _units(court.left), "R": _units(court.right)},
        "score": {
            "L": view.score[LEFT],
            "R": view.score[RIGHT],
            "match": view.match,
            "rally": view.rally.hex(),
            "returns": court.returns,
            "winner": letter(view.winner),
        },
        "serve": {"inMs": -(-view.serve_in_ms // 100) * 100},
    }


def play_blocks(table: Table) -> Json:
    game, seats = table.game, table.seats
    view = game.view()
    between_rallies = view.serve_in_ms or not seats.playing
    gauges, teams = {}, {}
    for team, tally in enumerate(game.gauges()):
        # No votes are cast then, but people should still see that their buttons work.
        gauges[TEAMS[team]] = _gauge(
            seats.benches[team].tally if between_rallies and not any(tally) else tally
        )
        counts = seats.counts(team)
        teams[TEAMS[team]] = {"players": counts.players, "idle": counts.people - counts.active}
    blocks = court_blocks(view, 1000 / game.rules.turn_ms if game.rules.live else 0)
    return blocks | {"gauges": gauges, "teams": teams}


def roster_block(table: Table, agent: bytes, hide_names: bool) -> dict[str, list[Json]]:
    """Each team's first few players: nodes' owners and bots, then guests."""
    listed: tuple[list[Json], list[Json]] = [], []

    def add(team: int, shown_id: str, name: str, kind: Kind, idle: bool) -> None:
        name = HIDDEN_NAME if hide_names and kind in (Kind.OWNER, Kind.GUEST) else name
        listed[team].append({"id": shown_id, "name": name, "kind": kind.value, "idle": idle})

    owner = table.seats.get(OWNER)
    local: list[Seat] = [owner] if owner else []
    for bench in table.seats.benches:
        local += (seat for seat in islice(bench.seats.values(), OWNERS_ROSTER) if seat is not owner)
    for seat in local:
        add(seat.team, player_id(agent, seat.id), seat.name, seat.kind, seat.idle)
    for player in table.roster.players(unnamed=False):
        suffix = "" if player.kind is Kind.OWNER else f"{zlib.crc32(player.name.encode()):x}"
        add(player.team, player_id(player.agent) + suffix, player.name, player.kind, player.idle)
    return {
        TEAMS[team]: sorted(players, key=lambda player: player["kind"] == Kind.GUEST)[:OWNERS_ROSTER]
        for team, players in enumerate(listed)
    }


def _gauge(tally: Tally) -> dict[str, int]:
    return {"up": tally.up, "stay": tally.stay, "down": tally.down}


def _units(length: float) -> float:
    return round(length / UNIT, 2)
