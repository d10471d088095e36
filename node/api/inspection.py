"""What the inspector's routes give. docs/inspector.md says what each field means."""

from typing import Literal, TypedDict

from zomes.api.values import AgentHash, EntryJson, Hash


class AgreementJson(TypedDict):
    verdict: Literal["alone", "comparing", "agree", "differ"]
    peers: int
    agreeing: int
    differing: int
    digest: str | None
    desyncs: int


class PeerJson(TypedDict):
    agent: AgentHash
    name: str | None
    inGame: bool
    alive: bool
    silentMs: int
    roundTripMs: float
    loss: float
    clockOffsetMs: int | None
    direct: bool
    address: str | None
    via: AgentHash | None
    sameEntries: bool | None
    standing: Literal["same", "ahead", "fork"] | None


class ContactJson(TypedDict):
    agent: AgentHash
    id: Hash


class BucketJson(TypedDict):
    prefix: str
    own: bool
    contacts: list[ContactJson]


class RoutingJson(TypedDict):
    id: Hash
    bucketSize: int
    buckets: list[BucketJson]
    lookupSteps: list[int]


class AnchorJson(TypedDict):
    id: Hash
    game: Hash | None
    anchorType: str
    anchorText: str
    entries: int
    newest: int | None
    holders: list[AgentHash]


class AnchorDetailJson(AnchorJson):
    copies: dict[str, Literal["same", "differs", "empty", "silent"]]
    newestEntries: list[EntryJson]


class RallyJson(TypedDict):
    id: Hash
    parent: Hash | None
    state: Literal["kept", "current", "ahead", "abandoned"]
    match: int
    scoreL: int
    scoreR: int
    returns: int
    forks: int
    attesters: int
    standing: int


class InspectionJson(TypedDict):
    agent: AgentHash
    game: Hash
    status: str
    time: int
    clockOffsetMs: int
    agreement: AgreementJson
    peers: list[PeerJson]
    routing: RoutingJson
    anchors: list[AnchorJson]
    olderAnchors: int | None
    rejected: dict[str, int]
    waiting: int
    rollbacks: dict[str, int]
    rallies: list[RallyJson]
    traffic: dict[str, int]
