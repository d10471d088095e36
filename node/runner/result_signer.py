"""Signs each match's result, once its last mark is settled in this node's view."""

from crdt.consensus.forks import PRESENT_MS
from crdt.entry import Entry
from crdt.pong.marks import Mark
from crdt.pong.reducer import Position
from crdt.pong.rules import RECENT_MS
from crdt.pong.tallies import Vote
from node.runner.game_state import GameState
from node.runner.moment import Moment
from node.runner.roster import Roster
from node.runner.seats import Seats
from node.runner.signing import Signer
from zomes.api.game import OWNER
from zomes.api.keys import tag_key
from zomes.api.results import Lineup
from zomes.voting.result import RESULT, Signature, result_tag, results_anchor, side_of_node
from zomes.voting.votes import CastVote

MAX_UNSETTLED = 16


class ResultSigner:
    def __init__(self, signer: Signer, moment: Moment, seats: Seats, roster: Roster) -> None:
        self._signer, self._moment, self._seats, self._roster = signer, moment, seats, roster
        self._votes: dict[bytes, CastVote] = {}
        """Each author's last, since the last result."""
        self._unsettled: dict[bytes, Signature] = {}
        self._done = b""

    def note_vote(self, entry: Entry) -> None:
        last: CastVote | None = self._votes.get(entry.author)
        if not entry.content.by_filler and (last is None or last.vote.turn <= entry.content.vote.turn):
            self._votes[entry.author] = entry.content

    def watch(self, game: GameState, position: Position) -> None:
        """Call before seats are balanced: they may change sides as soon as the last point has fallen."""
        for leg in position.legs:
            mark = leg.mark
            if mark.id != self._done and mark.id not in self._unsettled and mark.ends_match(game.rules):
                self._unsettled[mark.id] = self._witness(game, mark)
        for mark_id, signature in list(self._unsettled.items()):
            if game.forks.descends(position.legs[0].mark, signature.mark):
                self._sign(game, signature)
                del self._unsettled[mark_id]
                self._done = mark_id
            elif len(self._unsettled) > MAX_UNSETTLED or position.legs[0].mark.turn > signature.mark.turn + (
                game.rules.recent_turns
            ):
                del self._unsettled[mark_id]

    def _witness(self, game: GameState, end: Mark) -> Signature:
        agent, started = self._signer.agent, game.started_ms(end)
        played = {
            author: cast
            for author, cast in self._votes.items()
            if _is_of(cast.vote, end, started // game.rules.turn_ms, end.turn + game.rules.recent_turns)
        }
        own = tuple(
            Lineup(agent, team.team, team.counts.people, team.membership(False).name_in_results)
            for team in self._seats.teams
            if team.counts.people and (agent in played or (_is_fresh(game, end) and team.counts.active))
        )
        owner = self._seats.person(OWNER)
        side = side_of_node(own, owner.team if owner and owner.team in [line.team for line in own] else None)
        return Signature(end, started, agent, side, own, self._others(game, end, played))

    def _others(self, game: GameState, end: Mark, played: dict[bytes, CastVote]) -> tuple[Lineup, ...]:
        """Those who stopped first come first: they are the likeliest not to sign for themselves."""
        since = end.turn - game.rules.turns(PRESENT_MS)  # Whoever played on an earlier evening did not leave.
        by_age = sorted(played.values(), key=lambda cast: cast.vote.turn)
        seats = {cast.vote.author: cast.membership for cast in by_age if cast.vote.turn > since}
        if _is_fresh(game, end):
            seats |= {agent: membership for agent, membership in self._roster.present if membership.active}
        seats.pop(self._signer.agent, None)
        return tuple(Lineup(agent, m.team, m.people, m.name_in_results) for agent, m in seats.items())

    def _sign(self, game: GameState, signature: Signature) -> None:
        end = signature.mark
        held = self._moment.held(tag_key(game.id, result_tag(end)))
        # One who only watched signs only so that the match is not lost.
        if not held or (
            signature.own and all(e.author != signature.agent or e.content.passed_on for e in held)
        ):
            started = min(signature.started, game.started_ms(end))  # More marks may have come since.
            body = signature._replace(started=started).to_wire()
            self._signer.commit(results_anchor(game.id), RESULT.name, body)
        self._votes = {author: cast for author, cast in self._votes.items() if cast.vote.turn > end.turn}


def _is_fresh(game: GameState, end: Mark) -> bool:
    """Whether those who are seated now were so at the match's end."""
    return game.now - end.turn * game.rules.turn_ms < RECENT_MS


def _is_of(vote: Vote, end: Mark, first_turn: int, last_turn: int) -> bool:
    """Matches played apart can share a number, so it takes the time too."""
    return vote.match == end.rally.match and first_turn - vote.hold <= vote.turn <= last_turn
