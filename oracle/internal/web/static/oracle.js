// Calls to the oracle, and the token that they carry.
// The token goes in a header and never in a cookie, so no other site can have the browser send it.

const patienceSeconds = 10;

/** A call that failed. Its message is for people. */
export class Failure extends Error {
  /**
   * @param {string} message
   * @param {string} [code] The code of the oracle's refusal. Without one, the oracle itself was not heard.
   */
  constructor(message, code) {
    super(message);
    this.code = code;
  }
}

/** @returns {string | null} */
const token = () => sessionStorage.getItem("token") ?? localStorage.getItem("token");

export const hasToken = () => token() !== null;

/**
 * @param {string} text
 * @param {boolean} onThisDevice Keeps it beyond this tab.
 */
export function keepToken(text, onThisDevice) {
  const storage = onThisDevice ? localStorage : sessionStorage;
  // A header can carry only ASCII, so anything else must fail as a wrong token.
  storage.setItem("token", text.trim().replace(/[^ -~]/g, "?"));
}

export function forgetToken() {
  sessionStorage.removeItem("token");
  localStorage.removeItem("token");
}

/**
 * Returns the oracle's reply, or throws a Failure. The path is relative, so that a proxy can serve the page in a folder.
 * @template Reply
 * @param {"GET" | "POST" | "DELETE"} method
 * @param {string} path
 * @param {{body?: object, key?: string}} [request] key is the idempotency key.
 * @returns {Promise<Reply>}
 */
export async function call(method, path, { body, key } = {}) {
  const headers = new Headers();
  if (hasToken()) headers.set("Authorization", `Bearer ${token()}`);
  if (key) headers.set("Idempotency-Key", key);
  if (body) headers.set("Content-Type", "application/json");

  const signal = AbortSignal.timeout(patienceSeconds * 1000);
  const unheard = () => new Failure(signal.aborted ? `it said nothing for ${patienceSeconds} seconds` : "it cannot be reached");
  const reply = await fetch(path, { method, headers, signal, body: JSON.stringify(body) }).catch(() => Promise.reject(unheard()));

  const fromElsewhere = new Failure(`something in front of it, such as a proxy, answered with HTTP ${reply.status}`);
  const content = await reply.json().catch(() => Promise.reject(signal.aborted ? unheard() : fromElsewhere));
  if (reply.ok) return content;
  const isRefusal = reply.headers.get("Content-Type") === "application/problem+json";
  throw isRefusal ? new Failure(content.detail, content.code) : fromElsewhere;
}

/**
 * Passes on whatever is no Failure, since that is a fault of the page.
 * @param {unknown} error
 * @returns {Failure}
 */
export function asFailure(error) {
  if (error instanceof Failure) return error;
  throw error;
}
