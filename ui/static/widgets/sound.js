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
  #muted = remembered("localStorage", "muted") === "true";

  /** @param {HTMLElement} button */
  constructor(button) {
    const label = () => setText(button, this.#muted ? "Unmute" : "Mute");
    label();
    button.addEventListener("click", () => {
      this.#muted = !this.#muted;
      remembered("localStorage", "muted", this.#muted);
      label();
    });
    // Browsers allow sound only after a gesture. Opening the device is slow, so the press is drawn first.
    const unlock = () =>
      setTimeout(() => {
        this.#audio ??= new AudioContext();
        this.#audio.resume();
      }, 100);
    for (const gesture of ["pointerup", "keyup"]) addEventListener(gesture, unlock, { once: true });
  }

  /** @param {keyof typeof TUNES_HZ} tune */
  play(tune) {
    const audio = this.#audio;
    if (this.#muted || !audio || document.hidden) return;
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
