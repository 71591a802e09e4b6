// The page has one clock: the oracle's, in the oracle's time zone. The browser only measures how long ago the oracle spoke.
//
// The API has two kinds of time. Shifts, debts and samples go by the calendar, and all else by real instants.
// They differ only in the demo, whose calendar runs fast.

export const minute = 60_000;
export const hour = 60 * minute;
export const day = 24 * hour;

/** @param {number} milliseconds */
export function duration(milliseconds) {
  const seconds = Math.round(Math.abs(milliseconds) / 1000);
  const minutes = Math.round(seconds / 60);
  if (seconds < 120) return `${seconds} s`;
  if (minutes < 60) return `${minutes} min`;
  if (minutes >= 48 * 60) return `${Math.round(minutes / 60 / 24)} days`;
  const hours = `${Math.floor(minutes / 60)} h`;
  return minutes % 60 ? `${hours} ${minutes % 60} min` : hours;
}

/** @param {number} milliseconds How far ahead something is. */
const fromNow = (milliseconds) => (milliseconds > 0 ? `in ${duration(milliseconds)}` : `${duration(milliseconds)} ago`);

export class Clock {
  #heardAt = Date.now();
  #instant;
  #shows;
  #weekday;
  #inThisWeek;
  #inFull;

  /** @param {Overview["clock"]} told What the oracle has just said. */
  constructor({ now, shows, speed, timezone }) {
    this.#instant = Date.parse(now);
    this.#shows = Date.parse(shows);
    this.speed = speed;
    this.timezone = timezone;
    /** @param {Intl.DateTimeFormatOptions} parts */
    const format = (parts) => new Intl.DateTimeFormat("en-GB", { timeZone: timezone, ...parts });
    this.#weekday = format({ weekday: "short" });
    this.#inThisWeek = format({ weekday: "short", hour: "2-digit", minute: "2-digit" });
    this.#inFull = format({ dateStyle: "medium", timeStyle: "short" });
  }

  get #sinceHeard() {
    return Date.now() - this.#heardAt;
  }

  /** The calendar's time. */
  get now() {
    return this.#shows + this.#sinceHeard * this.speed;
  }

  /** When the oracle last spoke, in words. */
  get heardAt() {
    return this.format(this.#shows);
  }

  /**
   * The real milliseconds since an instant.
   * @param {string} instant
   */
  age(instant) {
    return Math.max(0, this.#instant + this.#sinceHeard - Date.parse(instant));
  }

  /** @param {number} time On the calendar. */
  weekday(time) {
    return this.#weekday.format(time);
  }

  /** @param {number} time On the calendar. */
  format(time) {
    const weekdayIsEnough = Math.abs(time - this.now) < 6 * day;
    return (weekdayIsEnough ? this.#inThisWeek : this.#inFull).format(time);
  }

  /**
   * Such as "Mon 22:00 (in 25 min)".
   * @param {string} time On the calendar.
   */
  countdown(time) {
    const at = Date.parse(time);
    return `${this.format(at)} (${fromNow(at - this.now)})`;
  }

  /**
   * Allows a second for two answers that were not given at quite the same moment.
   * @param {string} time On the calendar.
   */
  isPresent(time) {
    return Date.parse(time) <= this.now + 1000 * this.speed;
  }

  /** @param {string} instant */
  #onCalendar(instant) {
    return this.#shows + (Date.parse(instant) - this.#instant) * this.speed;
  }

  /** @param {string} instant */
  formatInstant(instant) {
    return this.format(this.#onCalendar(instant));
  }

  /**
   * A countdown to a real instant. While the calendar is stopped, it counts real time.
   * @param {string} instant
   */
  countdownToInstant(instant) {
    const ahead = Date.parse(instant) - this.#instant - this.#sinceHeard;
    return `${this.formatInstant(instant)} (${fromNow(ahead * (this.speed || 1))})`;
  }

  /**
   * The real date of an instant, for what lasts months whatever the calendar does.
   * @param {string} instant
   */
  date(instant) {
    const at = Date.parse(instant);
    return `${this.#inFull.format(at)} (${fromNow(at - this.#instant)})`;
  }
}
