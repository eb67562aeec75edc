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
 * @typedef {Columns & {track: Track, y: number, height: number, start: Float64Array, end: Float64Array}} Row
 * @typedef {{row: Row, i: number}} Span
 * @typedef {{y: number, height: number, title: string, subtitle: string, track?: Track}} Band A track, or a heading.
 */

const ROW_HEIGHT = 20, FOLDED_HEIGHT = 3;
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
    this.rows = view.tracks.flatMap((track) => track.rows.map((columns) => {
      const start = new Float64Array(columns.gap.length), end = new Float64Array(start.length);
      for (let i = 0, time = 0; i < start.length; i++) {
        start[i] = time += columns.gap[i];
        end[i] = time += columns.length[i];
      }
      return { ...columns, track, start, end, y: 0, height: ROW_HEIGHT };
    }));
    /** @type {Band[]} */
    this.bands = [];
    this.height = 0;
    /** Rows from this depth on are thin, unless their track is unfolded. */
    this.foldDepth = Infinity;
    /** @type {Set<Track>} */
    this.unfolded = new Set();
  }

  /**
   * Folds deep rows until the streams are in sight too, as far as that helps.
   * @param {number} height
   */
  foldToFit(height) {
    this.foldDepth = Math.max(...this.view.tracks.map((track) => track.rows.length));
    for (this.arrange(); this.height > height && this.foldDepth > 2; this.arrange()) this.foldDepth--;
  }

  /** Gives each row and band its place. */
  arrange() {
    this.bands = [];
    let y = 0, side = "", next = 0;
    for (const track of this.view.tracks) {
      const onGPU = track.kind === "projection" || track.kind === "stream";
      const heading = `${onGPU ? "GPU" : "CPU"} · process ${track.pid}`;
      if (heading !== side) {
        this.bands.push({ y, height: 22, title: (side = heading), subtitle: "" });
        y += 22;
      }
      const top = y;
      y += 3;
      for (let depth = 0; depth < track.rows.length; depth++) {
        const row = this.rows[next++];
        row.y = y;
        y += row.height = depth < this.foldDepth || this.unfolded.has(track) ? ROW_HEIGHT : FOLDED_HEIGHT;
      }
      y += 2;
      const title = { ranges: "Ranges", calls: "CUDA calls", projection: "Projection", stream: track.where }[track.kind];
      this.bands.push({ y: top, height: y - top, title, subtitle: track.kind === "stream" ? "" : track.where, track });
    }
    this.height = y;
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
