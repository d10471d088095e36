// Draws a court from state blocks, at the screen's rate. It knows nothing of sockets or pages:
//
//   const court = new Court(box);                  // box: an element with the class "arena"
//   court.show({ game, ball, paddles, score });    // any of these blocks, whenever they change
//   court.hit("L"); court.point("R"); court.hint("L", 40);
//   court.showOwn("L", -1);                        // the viewer's paddle, and what they press

import { element, penOf, reducedMotion, TEAM_COLOURS, TEAMS } from "./dom.js";
import { SmoothedValue } from "./smoothed-value.js";

/** @import { Ball, ByTeam, Game, Move, Team } from "../client/api.js" */

const MOST_STRETCH = 1.7; // How far the board's shape may give, to fill its box.
const TRAIL_MS = 320;
const HINT_MS = 2500;
const MOST_HINTS = 12;
const MOST_SPARKS = 260;

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

/**
 * A soft disc, drawn once: blurring on every frame is what makes canvases slow.
 * @param {string} colour
 */
function glowSprite(colour) {
  const sprite = element("canvas", { width: 96, height: 96 });
  const pen = penOf(sprite);
  const fade = pen.createRadialGradient(48, 48, 0, 48, 48, 48);
  fade.addColorStop(0, `${colour}99`);
  fade.addColorStop(0.4, `${colour}33`);
  fade.addColorStop(1, `${colour}00`);
  pen.fillStyle = fade;
  pen.fillRect(0, 0, 96, 96);
  return sprite;
}

const glowSprites = () => ({
  L: glowSprite(TEAM_COLOURS.L),
  R: glowSprite(TEAM_COLOURS.R),
  ball: glowSprite("#ffffff"),
});

export class Court {
  /** @type {Game | null} */
  #game = null;
  /** @type {string | null} */
  #rally = null;
  #ball = { x: new SmoothedValue(), y: new SmoothedValue() };
  #paddles = { L: new SmoothedValue(), R: new SmoothedValue() };
  #glows = glowSprites();
  #hitAt = { L: -Infinity, R: -Infinity };
  /** @type {Team | null} */
  #lastHitter = null;
  /** @type {{ team: Team | null, move: Move }} */
  #mine = { team: null, move: 0 };
  /** @type {{ x: number, y: number, at: number }[]} */
  #trail = [];
  /** @type {{ team: Team, at: number, x: number, y: number, dx: number, dy: number, lifeMs: number }[]} */
  #sparks = [];
  /** @type {{ team: Team, y: number, at: number }[]} */
  #hints = [];
  #awakeUntil = 0;
  #drawing = false;
  // In pixels, and set by #fit.
  unit = 0;
  inset = 0;
  scaleX = 0;
  scaleY = 0;

  /** @param {HTMLElement} box */
  constructor(box) {
    this.box = box;
    this.canvas = element("canvas", { class: "court", role: "img", "aria-label": "The court" });
    this.pen = penOf(this.canvas);
    box.prepend(this.canvas);
    new ResizeObserver(() => this.#fit()).observe(box);
  }

  /**
   * `jump` skips the easing, as after a seek.
   * @param {object} blocks
   * @param {Game | null} [blocks.game]
   * @param {Ball | null} [blocks.ball]
   * @param {ByTeam<number> | null} [blocks.paddles]
   * @param {{ rally: string } | null} [blocks.score]
   */
  show({ game, ball, paddles, score }, jump = false) {
    const now = performance.now();
    if (game) {
      this.#game = game;
      this.#glows = glowSprites();
      this.#fit();
    }
    if (score && score.rally !== this.#rally) {
      this.#rally = score.rally;
      this.#lastHitter = null;
      jump = true;
    }
    if (ball && this.#game) {
      // No guess could be this far out: the ball was put back for a serve.
      const moved = jump || Math.abs(ball.x - this.#ball.x.at(now)) > this.#game.width / 3;
      if (moved) this.#trail = [];
      this.#ball.x.report(ball.x, ball.vx, now, moved);
      this.#ball.y.report(ball.y, ball.vy, now, moved);
    }
    if (paddles) for (const team of TEAMS) this.#paddles[team].report(paddles[team], 0, now, jump);
    if (ball || paddles) this.#wake();
  }

  /**
   * @param {Team | null} team
   * @param {Move} move
   */
  showOwn(team, move) {
    this.#mine = { team, move };
    this.#wake();
  }

  /** @param {Team} team */
  hit(team) {
    this.#hitAt[team] = performance.now();
    this.#lastHitter = team;
    this.#burst(team, team, 16, 0.5);
  }

  /** @param {Team} team */
  point(team) {
    this.#burst(team, team === "L" ? "R" : "L", 110, 1.3);
  }

  /**
   * @param {Team} team
   * @param {number} y
   */
  hint(team, y) {
    this.#hints = [...this.#hints.slice(1 - MOST_HINTS), { team, y, at: performance.now() }];
    this.#wake();
  }

  /**
   * The height on the board under a pointer.
   * @param {number} clientY
   */
  boardY(clientY) {
    const { top, height } = this.canvas.getBoundingClientRect();
    const y = (((clientY - top) / height) * this.canvas.height - this.unit) / this.scaleY;
    return clamp(y, 0, this.#game?.height ?? 0);
  }

  #fit() {
    if (!this.#game) return;
    const { clientWidth, clientHeight } = this.box;
    const shape = this.#game.width / this.#game.height;
    const width = Math.min(clientWidth, clientHeight * shape * MOST_STRETCH);
    const height = Math.min(clientHeight, (clientWidth / shape) * MOST_STRETCH);
    const density = Math.min(devicePixelRatio, 2);
    Object.assign(this.canvas.style, { width: `${width}px`, height: `${height}px` });
    Object.assign(this.canvas, { width: width * density, height: height * density });
    // The ball's radius. The board is inset by it, so that the ball touches what it bounces off.
    this.unit = Math.max(4 * density, Math.sqrt(width * height) * density * 0.0135);
    this.inset = this.unit * 4;
    this.scaleX = (this.canvas.width - 2 * this.inset) / this.#game.width;
    this.scaleY = (this.canvas.height - 2 * this.unit) / this.#game.height;
    this.#trail = [];
    this.#wake();
  }

  /** @param {number} y */
  #pixelY(y) {
    return this.unit + y * this.scaleY;
  }

  /** @param {Team} team */
  #paddleX(team) {
    const fromEdge = this.inset - this.unit * 1.75;
    return team === "L" ? fromEdge : this.canvas.width - fromEdge;
  }

  /**
   * @param {Game} game
   * @param {number} now
   */
  #ballAt(game, now) {
    const x = clamp(this.#ball.x.at(now), 0, game.width);
    const y = clamp(this.#ball.y.at(now), 0, game.height);
    return { x: this.inset + x * this.scaleX, y: this.#pixelY(y), at: now };
  }

  /**
   * @param {Team} team
   * @param {Team} side
   * @param {number} count
   * @param {number} force
   */
  #burst(team, side, count, force) {
    if (!this.#game || reducedMotion.matches) return;
    const at = performance.now();
    const { y } = this.#trail.at(-1) ?? this.#ballAt(this.#game, at);
    for (let made = 0; made < count && this.#sparks.length < MOST_SPARKS; made++) {
      const angle = (Math.random() - 0.5) * 2.8 + (side === "L" ? 0 : Math.PI);
      const reach = (0.2 + Math.random()) * force * this.unit * 22;
      const [dx, dy] = [Math.cos(angle) * reach, Math.sin(angle) * reach];
      this.#sparks.push({
        team,
        at,
        x: this.#paddleX(side),
        y,
        dx,
        dy,
        lifeMs: 300 + force * 600 * Math.random(),
      });
    }
    this.#wake();
  }

  /** Frames are drawn only while something may still be moving, which spares a phone's battery. */
  #wake() {
    this.#awakeUntil = performance.now() + HINT_MS + 100;
    if (this.#drawing || !this.#game) return;
    this.#drawing = true;
    /** @param {number} now */
    const frame = (now) => {
      this.#draw(now);
      this.#drawing = now < this.#awakeUntil;
      if (this.#drawing) requestAnimationFrame(frame);
    };
    requestAnimationFrame(frame);
  }

  /** @param {number} now */
  #draw(now) {
    if (!this.#game) return;
    this.pen.clearRect(0, 0, this.canvas.width, this.canvas.height);
    this.pen.lineCap = "round";
    this.#drawHints(now);
    for (const team of TEAMS) this.#drawPaddle(this.#game, team, now);
    this.#drawBall(this.#game, now);
    this.#drawSparks(now);
    this.pen.globalAlpha = 1;
  }

  /**
   * @param {string} colour
   * @param {number} width
   * @param {[x: number, y: number][]} points
   */
  #line(colour, width, ...points) {
    const { pen } = this;
    pen.strokeStyle = colour;
    pen.lineWidth = width;
    pen.beginPath();
    for (const [x, y] of points) pen.lineTo(x, y);
    pen.stroke();
  }

  /**
   * @param {Game} game
   * @param {Team} team
   * @param {number} now
   */
  #drawPaddle(game, team, now) {
    const { pen, unit } = this;
    const x = this.#paddleX(team);
    const y = this.#pixelY(this.#paddles[team].at(now));
    const half = (game.paddleHeight * this.scaleY) / 2;
    const flash = reducedMotion.matches ? 0 : clamp(1 - (now - this.#hitAt[team]) / 300, 0, 1);
    const halo = unit * (5 + 4 * flash);
    pen.globalAlpha = 0.8;
    pen.drawImage(this.#glows[team], x - halo, y - half - halo, 2 * halo, 2 * (half + halo));
    pen.globalAlpha = 1;
    const reach = Math.max(0.1, half - unit * 0.75);
    this.#line(flash > 0.6 ? "#fff" : TEAM_COLOURS[team], unit * 1.5, [x, y - reach], [x, y + reach]);
    if (team !== this.#mine.team) return;

    this.#line("#fff", unit * 0.45, [x, y - reach], [x, y + reach]);
    const size = Math.max(unit * 1.15, 9 * Math.min(devicePixelRatio, 2));
    const labelX = x + (team === "L" ? 1 : -1) * (unit + size * 1.7);
    pen.fillStyle = TEAM_COLOURS[team];
    pen.font = `800 ${size}px system-ui, sans-serif`;
    pen.textAlign = "center";
    pen.textBaseline = "middle";
    pen.fillText("YOU", labelX, y);
    const { move } = this.#mine;
    if (!move) return;
    const [base, tip, wing] = [y + move * size * 1.2, y + move * size * 1.9, size * 0.7];
    this.#line("#fff", size * 0.3, [labelX - wing, base], [labelX, tip], [labelX + wing, base]);
  }

  /**
   * @param {Game} game
   * @param {number} now
   */
  #drawBall(game, now) {
    const { pen, unit } = this;
    const ball = this.#ballAt(game, now);
    while (this.#trail.length > 1 && now - this.#trail[1].at > TRAIL_MS) this.#trail.shift();
    this.#trail.push(ball);
    if (!reducedMotion.matches) this.#drawTrail(now);
    pen.globalAlpha = 1;
    pen.drawImage(
      this.#glows[this.#lastHitter ?? "ball"],
      ball.x - unit * 5,
      ball.y - unit * 5,
      unit * 10,
      unit * 10,
    );
    pen.fillStyle = "#fff";
    pen.beginPath();
    pen.arc(ball.x, ball.y, unit, 0, 2 * Math.PI);
    pen.fill();
  }

  /**
   * One ribbon that narrows with age, so that it looks the same at any frame rate.
   * @param {number} now
   */
  #drawTrail(now) {
    const { pen } = this;
    /** @type {[x: number, y: number][]} */
    const outline = [];
    this.#trail.forEach(({ x, y, at }, step) => {
      const before = this.#trail[step - 1] ?? { x, y };
      const heading = Math.atan2(y - before.y, x - before.x);
      const radius = step ? this.unit * clamp(1 - (now - at) / TRAIL_MS, 0, 1) : 0;
      const [dx, dy] = [Math.sin(heading) * radius, Math.cos(heading) * radius];
      outline.push([x + dx, y - dy]);
      outline.unshift([x - dx, y + dy]);
    });
    pen.globalAlpha = 0.5;
    pen.fillStyle = this.#lastHitter ? TEAM_COLOURS[this.#lastHitter] : "#c8d1ee";
    pen.beginPath();
    for (const [x, y] of outline) pen.lineTo(x, y);
    pen.fill();
  }

  /** @param {number} now */
  #drawSparks(now) {
    this.#sparks = this.#sparks.filter((spark) => now - spark.at < spark.lifeMs);
    for (const { team, at, x, y, dx, dy, lifeMs } of this.#sparks) {
      const left = Math.min(1, 1 - (now - at) / lifeMs);
      const flown = 1 - left * left;
      this.pen.globalAlpha = left;
      this.pen.fillStyle = TEAM_COLOURS[team];
      this.pen.fillRect(x + dx * flown, y + dy * flown, this.unit * 0.45, this.unit * 0.45);
    }
  }

  /** @param {number} now */
  #drawHints(now) {
    const { pen, unit } = this;
    this.#hints = this.#hints.filter((hint) => now - hint.at < HINT_MS);
    for (const { team, y, at } of this.#hints) {
      const [x, row] = [this.#paddleX(team), this.#pixelY(y)];
      pen.globalAlpha = clamp(2 * (1 - (now - at) / HINT_MS), 0, 1);
      pen.setLineDash([unit * 0.1, unit * 0.9]);
      this.#line(TEAM_COLOURS[team], unit * 0.35, [x, row], [(x + this.canvas.width / 2) / 2, row]);
      pen.setLineDash([]);
      pen.beginPath();
      pen.arc(x, row, unit * 1.7, 0, 2 * Math.PI);
      pen.stroke();
    }
  }
}
