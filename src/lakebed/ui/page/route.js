// Addresses: `#/` for the tables, and `#/schema/table/view?parameters` for a view of one.

/** A list repeats its parameter, and null or undefined leaves one out. */
export function queryText(parameters) {
  return Object.entries(parameters)
    .flatMap(([name, values]) => [values ?? []].flat().map((value) => [name, value].map(encodeURIComponent).join("=")))
    .join("&");
}

export class Route {
  constructor({ schema, table, view = "history" }, parameters = new URLSearchParams()) {
    Object.assign(this, { schema, table, view: table === undefined ? "tables" : view, parameters });
  }

  static current() {
    const [path, query] = location.hash.slice(2).split("?");
    const [schema, table, view] = path.split("/").map(decodeURIComponent);
    return new Route({ schema, table, view }, new URLSearchParams(query));
  }

  /** Undefined when the parameter is absent or empty. */
  get(name) {
    return this.parameters.get(name) || undefined;
  }

  all(name) {
    return this.parameters.getAll(name).filter(Boolean);
  }

  /** Equal for two addresses of the same view of the same table. */
  get place() {
    return this.to(this.view, { version: this.get("version") });
  }

  /** The address of another view of this table. */
  to(view, parameters = {}) {
    const query = queryText({ branch: this.get("branch"), ...parameters });
    return `#/${[this.schema, this.table, view].map(encodeURIComponent).join("/")}${query && "?"}${query}`;
  }

  /** The address of this view with some parameters changed, at its first page unless one of them is `page`. */
  with(changes) {
    const kept = [...this.parameters.keys()].map((name) => [name, this.parameters.getAll(name)]);
    return this.to(this.view, { ...Object.fromEntries(kept), page: null, ...changes });
  }
}

export function go(address) {
  location.hash = address;
}
