"""What keeping a game in step needs from the node. None of these parts knows any game's state."""

from random import Random
from typing import NamedTuple

from node.admission.gate import Gate
from node.admission.stewardship import Stewardship
from node.clock import Clock
from node.dht.bootstrap import Bootstrap
from node.dht.directory import Directory
from node.dht.replication import Replication
from node.dht.routing import Dht
from node.net.paths import Paths
from node.net.rpc import Rpc
from node.storage.store import Store
from node.sync.repair import Repair


class PeerServices(NamedTuple):
    rpc: Rpc
    paths: Paths
    dht: Dht
    bootstrap: Bootstrap
    directory: Directory
    replication: Replication
    repair: Repair
    store: Store
    clock: Clock
    random: Random
    stewardship: Stewardship
    gate: Gate
