// The crowd benchmark's peer: one Colyseus room in which every phone's input moves its team's paddle.
// usage: node server.mjs PORT PATCH_MS
import { Room, Server } from "@colyseus/core";
import { schema, t } from "@colyseus/schema";
import { WebSocketTransport } from "@colyseus/ws-transport";

const [port, patchMs] = process.argv.slice(2).map(Number);
const fields = ["x", "y", "left", "right", "leanLeft", "leanRight"];
const Court = schema(Object.fromEntries(fields.map((name) => [name, t.float32().default(0)])), "Court");

class Pong extends Room {
  lean = [0, 0];
  joined = 0;

  onCreate() {
    this.state = new Court();
    this.patchRate = patchMs;
    this.autoDispose = false;
    this.onMessage("vote", (client, move) => {
      const seat = client.userData;
      this.lean[seat.team] += move - seat.move;
      seat.move = move;
      client.send("aid", ++seat.aid);
    });
    this.setSimulationInterval(() => this.turn(), 33);
  }

  onJoin(client) {
    client.userData = { team: this.joined++ % 2, move: 0, aid: 0 };
  }

  turn() {
    const court = this.state;
    court.x = (court.x + 1.9) % 180;
    court.y = (court.y + 0.7) % 100;
    [court.leanLeft, court.leanRight] = this.lean;
    court.left += this.lean[0] / (this.joined || 1);
    court.right += this.lean[1] / (this.joined || 1);
  }
}

const server = new Server({ transport: new WebSocketTransport(), greet: false });
server.define("pong", Pong);
await server.listen(port, "127.0.0.1");
console.log("ready");
