"""The reducer written the slow, plain way: from nothing, with no cache or shortcut."""

from crdt.consensus.forks import Forks, Stance
from crdt.pong.court import Push, share, step
from crdt.pong.reducer import Reducer
from crdt.pong.rules import RECENT_MS


def push_at(rules, votes, rally, turn):
    latest = {}
    for vote in sorted(votes, key=lambda vote: (-vote.turn, vote.id)):
        if vote.turn <= turn:
            latest.setdefault((vote.team, vote.author), vote)
    ours = [vote for vote in latest.values() if vote.rally == rally]
    counted = [vote for vote in ours if turn < vote.turn + vote.hold]
    recent = [vote for vote in ours if turn < vote.turn + vote.hold + rules.recent_turns]
    if not counted:
        return None
    floor = [sum(sum(vote.tally) for vote in recent if vote.team == team) for team in (0, 1)]
    paddles, ball = [0, 0], []
    for vote in counted:
        players = [max(vote.players[team], floor[team]) for team in (0, 1)]
        paddles[vote.team] += share(rules.v_paddle, vote.tally.down - vote.tally.up, players[vote.team])
        ball.append((sum(vote.tally), sum(players)))
    return Push(*paddles, ((1, 1),) if rules.live else tuple(ball))


def replay_leg(rules, mark, votes, until):
    """The court, and the next mark if one is reached."""
    court, moved = mark.court, 0
    last = max((vote.turn + vote.hold for vote in votes), default=0)
    for turn in range(mark.next_turn, min(until, last) + 1):
        if push := push_at(rules, votes, mark.rally_id, turn):
            court, loser = step(rules, court, push)
            moved += 1
            if loser is not None:
                return court, mark.after_miss(rules, turn, loser)
            if court.returns > mark.court.returns or moved == rules.mark_turns:
                return court, mark.child(mark.rally, turn, court)
    return court, None


def replay(rules, mark, votes, until):
    while True:
        court, child = replay_leg(rules, mark, votes, until)
        if child is None:
            return mark, court
        mark = child


class Attested:
    """Attestations held in memory, as (time, author, mark)."""

    def __init__(self, attestations=(), last_votes=None):
        self.all = sorted(attestations, key=lambda attestation: attestation[0])
        self.marks = {mark.id: mark for _, _, mark in self.all}
        self.last_votes = last_votes or {}
        self.lookups = 0

    def mark(self, mark_id):
        self.lookups += 1
        return self.marks.get(mark_id)

    def attesters(self, mark_id):
        return {author for _, author, mark in self.all if mark.id == mark_id}

    def attested_by(self, author, since_turn):
        return [mark for _, by, mark in self.all if by == author]

    def forks(self, source=None):
        forks = Forks(
            source or self, RECENT_MS, 33, lambda mark: mark.rally.match if hasattr(mark, "rally") else 0
        )
        for time, author, mark in self.all:
            forks.stand(author, Stance(time, mark))
        for author, time in self.last_votes.items():
            forks.voted(author, time)
        return forks

    def path(self, mark):
        return [*self.path(self.marks[mark.ancestors[0]]), mark.id] if mark.depth > 1 else [mark.id]


def timeline_of(rules, root, stored, forks=None):
    """`stored` is the list of votes that a store would hold."""
    forks = forks or Attested().forks()
    return Reducer(rules, root, forks, lambda first, end: [v for v in stored if first <= v.turn < end])
