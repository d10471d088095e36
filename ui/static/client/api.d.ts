// The shapes of what the node sends and takes, as docs/api.md and docs/inspector.md describe them.
// Only the type checker reads this file: a script's `@import` of "api.js" means it.

export type Team = "L" | "R";
export type ByTeam<T> = Record<Team, T>;
export type PlayerKind = "owner" | "guest" | "bot" | "filler";
/** Up, stay or down. */
export type Move = -1 | 0 | 1;

// State blocks

export interface Game {
  id: string;
  name: string;
  live: boolean;
  width: number;
  height: number;
  paddleHeight: number;
  turnMs: number;
  points: number;
  /** A match's time limit, or 0. */
  limitMs: number;
  teamNames: ByTeam<string>;
  teamColours: ByTeam<string>;
}

export interface Ball {
  x: number;
  y: number;
  vx: number;
  vy: number;
}

export interface Score extends ByTeam<number> {
  match: number;
  rally: string;
  returns: number;
  winner: Team | null;
}

export interface Clock {
  secondsLeft: number;
}

export interface Result {
  longestRally: number;
  unity: ByTeam<number | null>;
}

export interface BestRally {
  scorer: Team;
  frames: { at: number; place: [x: number, y: number, L: number, R: number]; hit: Team | null }[];
}

export type Votes = Record<"up" | "stay" | "down", number>;

export interface Player {
  id: string;
  name: string;
  kind: PlayerKind;
  idle: boolean;
  /** The start of its node's key, if another key uses the same name. */
  key?: string;
}

export type Switch = "locked" | "hideNames" | "chat" | "showText" | "capSeats";

export interface Party extends Record<Exclude<Switch, "capSeats">, boolean> {
  phase: "playing" | "held" | "paused" | "starting" | "result";
  /** Whether this room alone is stopped. */
  roomOnly: boolean;
  /** Whether this node's controls reach every room. */
  leads: boolean;
  canStart: boolean;
  oneSide: boolean;
  startsIn: number;
  url: string | null;
  movedTo: string | null;
  /** This and the rest are sent only to the owner and to moderators. */
  guests?: number;
  capacity?: number;
  capSeats?: boolean;
  capped?: string | null;
  proxied?: boolean;
  noWebSockets?: boolean;
}

export interface You {
  id: string;
  name: string;
  role: "owner" | "guest";
  team: Team | null;
  idle: boolean;
  switching: boolean;
  sittingOut: boolean;
}

export interface GameBlocks {
  game: Game;
  ball: Ball;
  paddles: ByTeam<number>;
  score: Score;
  serve: { inMs: number };
  clock: Clock | null;
  gauges: ByTeam<Votes>;
  teams: ByTeam<{ players: number; idle: number }>;
  roster: ByTeam<Player[]>;
}

interface NodeBlocks {
  status: { link: "alone" | "catching-up" | "live" | "not-saving"; notice: string | null };
  party: Party;
  result: Result | null;
  /** Null for a projector. */
  you: You | null;
}

/** A game's blocks are all null until the node has found it, so testing one tests them all. */
export type State = NodeBlocks & (GameBlocks | Record<keyof GameBlocks, null>);
export type Diff = { [Name in keyof State]?: State[Name] };
/** What a page holds before its first frame. */
export type EmptyState = { [Name in keyof State]?: undefined };

// Frames

export interface ChatMessage {
  /** Absent from what a script tells a player. */
  team?: Team | null;
  name: string;
  text: string;
  /** As for a player. */
  key?: string;
}

export interface Failure {
  error: string;
  message: string;
}

export interface Pong {
  /** Only under rules with single votes. */
  nextTurnInMs?: number;
}

export interface Resume {
  team: Team | null;
  teammates: string[];
  rally: string | null;
  serveInMs: number;
  aid: number;
  handled: boolean | null;
  missed: number;
}

/** The data of each frame from the node. */
export interface Events {
  "pong/state": State;
  "pong/diff": Diff;
  "pong/join": { team: Team; kind: PlayerKind; name: string };
  "pong/leave": Events["pong/join"];
  "pong/hit": { team: Team; y: number; returns: number };
  "pong/point": { team: Team; match: number; scoreL: number; scoreR: number; winner: Team | null };
  "pong/rollback": { what: "return" | "point" | "settled" };
  "pong/hint": { team: Team; name: string; y: number };
  "pong/chat": ChatMessage;
  "pong/recap": unknown;
  "pong/tell": ChatMessage;
  "pong/resume": Resume;
  "pong/error": Failure;
  "pong/pong": unknown;
}

export type NodeFrame = {
  [Name in keyof Events]: { event: Name; data: Events[Name]; aid?: number; seq?: number; id?: string };
}[keyof Events];

/** Each command as a name and its data. */
export type LockingCommand =
  | [event: "pong/join" | "pong/leave" | "pong/away"]
  | [event: "pong/vote", data: { move: Move; follow?: boolean }]
  | [event: "pong/switch", data: { cancel: boolean }];
export type UnlockedCommand =
  | [event: "pong/ping"]
  | [event: "pong/hint", data: { y: number }]
  | [event: "pong/chat", data: { text: string }];

export interface ClientFrame {
  event: (LockingCommand | UnlockedCommand)[0];
  data: object;
  id?: string;
}

// Answers to routes

export interface RecentChat {
  seq: number;
  lines: ChatMessage[];
}

export interface Member {
  agentHash: string;
  name: string;
  steward: boolean;
  founder: boolean;
  you: boolean;
  online: boolean;
  seats: number;
  firstSeen: number;
}

export interface Invite {
  invite: string;
  caveat: string;
}

/** A bot of this node. */
export interface Seat {
  id: string;
  name: string;
  team: Team | null;
}

export interface Guest extends Seat {
  tag: string;
  online: boolean;
  secondsHere: number;
  address: string;
  said: string | null;
}

export interface Script {
  name: string;
  running: boolean;
  problem: string;
  /** Whether the file as it is now does not load. */
  stale: boolean;
  helper: boolean;
}

export interface Bot extends Seat {
  problem: string;
}

export interface Bots {
  available: string[];
  bots: Bot[];
  scripts: Script[];
}

export interface Addresses {
  addresses: { address: string; adapter: string }[];
  chosen: string | null;
}

// Results. Times are in ms since 1970.

export interface Lineup {
  agentHash: string;
  name: string;
  teamID: Team;
  seats: number;
}

export interface FinishedMatch {
  id: string;
  game: string;
  match: number;
  started: number;
  ended: number;
  scoreL: number;
  scoreR: number;
  winner: Team;
  ranked: boolean;
  players: Lineup[];
  left: Lineup[];
}

export interface Standing {
  agentHash: string;
  name: string;
  played: number;
  won: number;
  lost: number;
  left: number;
}

// Replays. Times are in ms from the start of the match.

export interface Matches {
  game: Game;
  finished: FinishedMatch[];
  current: number;
}

export interface MatchOutline {
  /** When each leg starts, and then when the last one ends. */
  bounds: number[];
  points: { at: number; team: Team }[];
  whole: boolean;
}

export interface Leg {
  score: Omit<Score, "match"> & { hitter: Team | null };
  frames: { at: number; place: [x: number, y: number, L: number, R: number]; gauges: ByTeam<Votes> }[];
}

export interface UnitySample extends ByTeam<number | null> {
  at: number;
}

// The inspector

export interface Peer {
  agent: string;
  name: string | null;
  inGame: boolean;
  alive: boolean;
  silentMs: number;
  roundTripMs: number;
  loss: number;
  clockOffsetMs: number | null;
  sameEntries: boolean | null;
  standing: "same" | "ahead" | "fork" | null;
}

export type PeerPath =
  { direct: true; address: string; via: null } | { direct: false; address: null; via: string };

export interface Rally {
  id: string;
  parent: string | null;
  state: "kept" | "current" | "ahead" | "abandoned";
  match: number;
  scoreL: number;
  scoreR: number;
  returns: number;
  forks: number;
  attesters: number;
  standing: number;
}

export interface Anchor {
  id: string;
  game: string | null;
  anchorType: string;
  anchorText: string;
  entries: number;
  newest: number | null;
  holders: string[];
}

export interface AnchorDetail extends Anchor {
  copies: Record<string, "same" | "differs" | "empty" | "silent">;
  newestEntries: { hash: string; type: string; agentHash: string; time: number; [field: string]: unknown }[];
}

export interface Inspection {
  agent: string;
  game: string;
  status: string;
  time: number;
  clockOffsetMs: number;
  agreement: {
    verdict: "alone" | "comparing" | "agree" | "differ";
    peers: number;
    agreeing: number;
    differing: number;
    digest: string | null;
    desyncs: number;
  };
  peers: (Peer & PeerPath)[];
  routing: {
    id: string;
    bucketSize: number;
    buckets: { prefix: string; own: boolean; contacts: { agent: string; id: string }[] }[];
    lookupSteps: number[];
  };
  anchors: Anchor[];
  olderAnchors: number | null;
  rejected: Record<string, number>;
  waiting: number;
  rollbacks: Record<Events["pong/rollback"]["what"], number>;
  rallies: Rally[];
  traffic: Record<string, number>;
}
