// One showing of one address: its requests, and the parts of it that are still loading.

import { fill, h } from "./dom.js";
import { queryText } from "./route.js";
import { failure, loading } from "./widgets.js";

const UNREACHABLE = "Lakebed does not answer. If it has stopped, run `lakebed ui` again and open its new address.";

export class Visit {
  #controller = new AbortController();
  #parts = [];
  /** What `table` answered, in a view of a table. */
  table = null;

  constructor(route) {
    this.route = route;
  }

  get isOver() {
    return this.#controller.signal.aborted;
  }

  /** Drops the open requests, which stops their queries. */
  end() {
    this.#controller.abort();
  }

  /** Asks about the route's table. Throws the server's message. */
  async ask(endpoint, parameters = {}) {
    const { schema, table } = this.route;
    const query = queryText({
      schema,
      table,
      branch: this.route.get("branch"),
      state: this.table?.state,
      ...parameters,
    });
    const response = await fetch(`api/${endpoint}?${query}`, { signal: this.#controller.signal }).catch(() => {
      throw new Error(UNREACHABLE);
    });
    if (!response.ok) throw new Error((await response.text()) || response.statusText);
    return response.json();
  }

  /**
   * An element that says `activity` until `load` gives its content, or else shows the error.
   * `load` gets a function with which to show something sooner.
   */
  part(activity, load) {
    const element = h("div.stack", { "aria-busy": "true" }, loading(activity));
    const { promise, resolve } = Promise.withResolvers();
    const show = (content) => resolve(fill(element, content));
    this.#parts.push(promise);
    load(show)
      .then(show, (error) => this.isOver || show(failure(error)))
      .finally(() => element.removeAttribute("aria-busy"));
    return element;
  }

  /** Resolves once every part shows something, also those that other parts made. */
  async settled() {
    for (const part of this.#parts) await part;
  }
}
