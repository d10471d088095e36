// Synthesised bleeps, and the mute button.

import { remembered, setText } from "./dom.js";

const NOTE_SECONDS = 0.09;
const TUNES_HZ = {
  hitL: [440],
  hitR: [554],
  count: [330],
  join: [659, 880],
  point: [392, 523, 659],
  win: [523, 659, 784, 1047, 784, 1047],
};

export class Sound {
  /** @type {AudioContext | null} */
  #audio = null;
  #muted = remembered("muted") === "true";

  /** @param {HTMLElement} button */
  constructor(button) {
    const label = () => setText(button, this.#muted ? "Unmute" : "Mute");
    label();
    button.addEventListener("click", () => {
      this.#muted = !this.#muted;
      remembered("muted", this.#muted);
      label();
    });
    // Browsers allow sound only after a gesture. Opening the device is slow, so the press is drawn first.
    // iOS stops it again at every lock or call, and may want a gesture before it resumes.
    const resume = () => this.#audio?.state === "running" || this.#audio?.resume().catch(() => {});
    const open = () => {
      this.#audio ??= new AudioContext();
      resume();
    };
    for (const gesture of ["pointerup", "keyup"])
      addEventListener(gesture, () => (this.#audio ? resume() : setTimeout(open, 100)));
    document.addEventListener("visibilitychange", () => document.hidden || resume());
  }

  /** @param {keyof typeof TUNES_HZ} tune */
  play(tune) {
    const audio = this.#audio;
    // Notes queued on a stopped clock would all sound at once when it resumes.
    if (this.#muted || audio?.state !== "running" || document.hidden) return;
    TUNES_HZ[tune].forEach((frequency, place) => {
      const start = audio.currentTime + place * NOTE_SECONDS;
      const note = new OscillatorNode(audio, { type: "triangle", frequency });
      const volume = new GainNode(audio);
      volume.gain.setValueAtTime(0.18, start);
      volume.gain.exponentialRampToValueAtTime(0.001, start + NOTE_SECONDS * 2);
      note.connect(volume).connect(audio.destination);
      note.start(start);
      note.stop(start + NOTE_SECONDS * 2);
    });
  }
}
