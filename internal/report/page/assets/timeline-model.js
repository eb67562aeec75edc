// The timeline's data: rows of spans, and how to find and describe one.

/**
 * @typedef {"ranges" | "calls" | "projection" | "stream"} Kind
 *
 * @typedef {object} Columns As timeline.Row describes them.
 * @property {number[]} gap
 * @property {number[]} length
 * @property {number[]} name
 * @property {number[]} class
 * @property {number[]} link
 * @property {number[]} extra
 *
 * @typedef {{kind: Kind, pid: number, where: string, rows: Columns[]}} Track
 * @typedef {{start: number, end: number, names: string[], labels: string[], tracks: Track[]}} View
 * @typedef {Columns & {track: Track, y: number, start: Float64Array, end: Float64Array}} Row
 * @typedef {{row: Row, i: number}} Span
 * @typedef {{y: number, height: number, title: string, subtitle: string, heading: boolean}} Band
 */

const ROW_HEIGHT = 20;
const SYNC = 2, LOST_KERNEL = 3, LOST_COPY = 4; // of trace.Role
const OP_KINDS = ["kernel", "memcpy", "memset", "graph"]; // trace.OpKind

/** @param {Row} row */
const holdsRanges = (row) => row.track.kind === "ranges" || row.track.kind === "projection";

/**
 * @param {Row} row
 * @param {number} time
 * @returns {number} the first span that ends at or after time, or their number
 */
function spanFrom(row, time) {
  let low = 0, high = row.end.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (row.end[middle] < time) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * @param {Row} row
 * @param {number} time
 * @returns {Span & {distance: number}}
 */
function nearestSpan(row, time) {
  const after = Math.min(spanFrom(row, time), row.end.length - 1), before = Math.max(after - 1, 0);
  const distance = (/** @type {number} */ i) => Math.max(row.start[i] - time, time - row.end[i], 0);
  const i = distance(before) < distance(after) ? before : after;
  return { row, i, distance: distance(i) };
}

class Model {
  /** @param {View} view */
  constructor(view) {
    this.view = view;
    /** @type {Row[]} */
    this.rows = [];
    /** @type {Band[]} */
    this.bands = [];
    this.height = 0;
    let side = "";
    for (const track of view.tracks) {
      const onGPU = track.kind === "projection" || track.kind === "stream";
      const heading = `${onGPU ? "GPU" : "CPU"} · process ${track.pid}`;
      if (heading !== side) this.addBand((side = heading), "", 22, true);
      for (const [depth, columns] of track.rows.entries()) {
        const start = new Float64Array(columns.gap.length), end = new Float64Array(start.length);
        for (let i = 0, time = 0; i < start.length; i++) {
          start[i] = time += columns.gap[i];
          end[i] = time += columns.length[i];
        }
        this.rows.push({ ...columns, track, start, end, y: this.height + 3 + depth * ROW_HEIGHT });
      }
      const title = { ranges: "Ranges", calls: "CUDA calls", projection: "Projection", stream: track.where }[track.kind];
      this.addBand(title, track.kind === "stream" ? "" : track.where, track.rows.length * ROW_HEIGHT + 6, false);
    }
  }

  /**
   * @param {string} title
   * @param {string} subtitle
   * @param {number} height
   * @param {boolean} heading
   */
  addBand(title, subtitle, height, heading) {
    this.bands.push({ y: this.height, height, title, subtitle, heading });
    this.height += height;
  }

  /**
   * @param {boolean} ofRanges a range and its projection; else a call and its operations
   * @param {number} link
   * @returns {Span[]} those on the CPU first
   */
  linked(ofRanges, link) {
    const spans = [];
    for (const row of link > 0 ? this.rows : []) {
      if (holdsRanges(row) !== ofRanges) continue;
      for (let i = row.link.indexOf(link); i >= 0; i = row.link.indexOf(link, i + 1)) spans.push({ row, i });
    }
    return spans;
  }

  /**
   * @param {Span} span
   * @returns {Span[]} the span and its partners
   */
  family(span) {
    const linked = this.linked(holdsRanges(span.row), span.row.link[span.i]);
    return linked.length ? linked : [span];
  }

  /**
   * @param {Span} span
   * @returns {[string, string]} its name, and all else that is known of it
   */
  describe({ row, i }) {
    const name = this.view.names[row.name[i]] || "(no text)", kind = row.track.kind, extra = row.extra[i];
    const times = `${formatDuration(row.length[i])} from ${formatDuration(row.start[i], 1)} · ${row.track.where}`;
    if (row.link[i] < 0) {
      return [`${formatNumber(-row.link[i])} events, merged`, `${times} · busy for ${extra}% · the longest is ${name}`];
    }
    let what = "";
    if (holdsRanges(row)) {
      what = row.class[i] ? `instance ${formatNumber(extra)} of ${this.view.labels[row.class[i] - 1]}` : "a range that no rule matches";
      if (kind === "projection") what = `the GPU work of ${what}`;
    } else if (kind === "calls") {
      const lost = row.class[i] === LOST_KERNEL || row.class[i] === LOST_COPY;
      what = lost ? "a launch with no GPU record" : row.class[i] === SYNC ? "a wait for the GPU" : "a CUDA call";
    } else {
      what = OP_KINDS[row.class[i]] + (extra ? ` of ${formatNumber(extra)} bytes` : "") + (row.link[i] ? "" : " with no launching call");
    }
    return [name, `${what} · ${times}`];
  }
}
