// The timeline's behaviour: mouse, touch, keys, search, and links from findings.

class Timeline {
  /** @param {HTMLElement} root */
  constructor(root) {
    this.root = root;
    this.model = new Model(JSON.parse(part(root, "script").textContent ?? ""));
    this.tracks = part(root, ".tracks");
    this.painter = new Painter(this.model, /** @type {HTMLCanvasElement} */ (part(this.tracks, "canvas")), /** @type {HTMLCanvasElement} */ (part(root, ".map")));
    /** @type {Map<number, Element[]>} the findings that cite each range */
    this.findings = new Map();
    for (const link of document.querySelectorAll(".finding .goto")) {
      const id = Timeline.rangeOf(link.getAttribute("href") ?? "");
      this.findings.set(id, [...(this.findings.get(id) ?? []), /** @type {Element} */ (link.closest(".finding"))]);
    }
    /** @type {Span[]} */
    const failing = [];
    for (const row of this.model.rows.filter((row) => row.track.kind === "ranges")) {
      row.link.forEach((id, i) => this.findings.get(id)?.some((finding) => finding.matches(".bad")) && failing.push({ row, i }));
    }
    /** @type {Scene} */
    this.scene = { from: 0, to: 1, scroll: 0, family: [], failing, found: null };
    /** @type {Span | undefined} */
    this.selected = undefined;
    this.frame = 0;

    this.listenToPointer();
    this.listenToKeys();
    this.listenToLinks();
    this.tracks.addEventListener("scroll", () => this.redraw());
    themeListeners.push(() => {
      this.painter.colors = Painter.palette();
      this.redraw();
    });
    this.model.foldToFit(parseFloat(getComputedStyle(this.tracks).maxHeight) - AXIS_HEIGHT - 2);
    addEventListener("resize", () => this.layOut());
    this.showAll();
    this.layOut();
    this.goTo(location.hash);
  }

  /**
   * @param {string} hash such as "#range-12"
   * @returns {number} the range's link, or 0
   */
  static rangeOf(hash) {
    return Number(/^#range-(\d+)$/.exec(hash)?.[1] ?? 0);
  }

  /** The canvas is as high as what is in sight, and a spacer gives the rest something to scroll. */
  layOut() {
    this.model.arrange();
    this.tracks.style.height = `${this.model.height + AXIS_HEIGHT + 2}px`;
    this.painter.canvas.style.height = `${this.tracks.clientHeight}px`;
    part(this.tracks, "div").style.height = `${Math.max(this.model.height + AXIS_HEIGHT - this.tracks.clientHeight, 0)}px`;
    this.redraw();
  }

  redraw() {
    this.frame ||= requestAnimationFrame(() => {
      this.frame = 0;
      this.scene.scroll = this.tracks.scrollTop;
      this.painter.draw(this.scene);
    });
  }

  /** @returns {number} the length of the window that holds the whole trace, and its margins */
  get widest() {
    return Math.max((this.model.view.end - this.model.view.start) / 0.98, 20);
  }

  /**
   * Moves the window, and keeps it inside the trace.
   * @param {number} from
   * @param {number} to
   */
  show(from, to) {
    const { start, end } = this.model.view, length = Math.min(Math.max(to - from, 20), this.widest), margin = length / 100;
    this.scene.from = Math.max(Math.min((from + to - length) / 2, end + margin - length), start - margin);
    this.scene.to = this.scene.from + length;
    Object.assign(this.root.dataset, { from: this.scene.from, to: this.scene.to });
    part(this.root, ".window").textContent = `${formatDuration(length)} in view`;
    this.redraw();
  }

  showAll() {
    this.show(this.model.view.start, this.model.view.start + this.widest);
  }

  /**
   * @param {number} factor below 1 zooms in
   * @param {number} [anchor] the time that stays in place: by default the selection's, or the middle
   */
  zoom(factor, anchor = this.focusTime()) {
    const { from, to } = this.scene;
    this.show(anchor - (anchor - from) * factor, anchor + (to - anchor) * factor);
  }

  /** @returns {number} */
  focusTime() {
    const { from, to } = this.scene, span = this.selected;
    const middle = span ? (span.row.start[span.i] + span.row.end[span.i]) / 2 : NaN;
    return middle >= from && middle <= to ? middle : (from + to) / 2;
  }

  /** @param {number} windows how far, as a share of the window */
  pan(windows) {
    const { from, to } = this.scene;
    this.show(from + windows * (to - from), to + windows * (to - from));
  }

  /** Fits the selection in view, with its partners if it would still be visible beside them. */
  fit() {
    if (!this.selected) return;
    const { row, i } = this.selected;
    let from = row.start[i], to = row.end[i];
    for (const partner of this.scene.family) {
      const [start, end] = [Math.min(from, partner.row.start[partner.i]), Math.max(to, partner.row.end[partner.i])];
      if (end - start < 50 * row.length[i]) [from, to] = [start, end];
    }
    const margin = Math.max(to - from, 100) * 0.6;
    this.show(from - margin, to + margin);
  }

  /** @param {Span | undefined} span */
  select(span) {
    this.selected = span;
    this.scene.family = span ? this.model.family(span) : [];
    const panel = part(this.root, ".selection");
    this.describe(panel, span);
    this.redraw();
    if (!span) return;
    for (const finding of (holdsRanges(span.row) && this.findings.get(span.row.link[span.i])) || []) {
      const line = panel.appendChild(document.createElement("p"));
      line.className = `sign ${finding.matches(".bad") ? "bad" : "caution"}`;
      // A finding's message is about its first instance alone.
      const first = Timeline.rangeOf(part(finding, ".goto").getAttribute("href") ?? "") === span.row.link[span.i];
      line.textContent = part(finding, "strong").textContent + (first ? `: ${part(finding, ".message").textContent}` : "");
    }
    const folded = this.scene.family.filter(({ row }) => row.height < ROW_HEIGHT);
    for (const { row } of folded) this.model.unfolded.add(row.track);
    if (folded.length) this.layOut();
    const { scrollTop, clientHeight } = this.tracks;
    if (span.row.y < scrollTop || span.row.y + ROW_HEIGHT + AXIS_HEIGHT > scrollTop + clientHeight) this.tracks.scrollTop = span.row.y - clientHeight / 4;
    if (span.row.end[span.i] < this.scene.from || span.row.start[span.i] > this.scene.to) {
      const half = (this.scene.to - this.scene.from) / 2;
      this.show(span.row.start[span.i] - half, span.row.start[span.i] + half);
    }
  }

  /**
   * @param {HTMLElement} panel
   * @param {Span | undefined} span
   */
  describe(panel, span) {
    panel.replaceChildren();
    if (!span) return;
    const [name, details] = this.model.describe(span);
    panel.appendChild(document.createElement("p")).appendChild(document.createElement("b")).textContent = name;
    panel.appendChild(document.createElement("p")).textContent = details;
  }

  /** @param {string} hash */
  goTo(hash) {
    const [span] = this.model.linked(true, Timeline.rangeOf(hash));
    if (!span) return;
    this.select(span);
    this.fit();
    this.tracks.focus({ preventScroll: true });
    this.root.scrollIntoView({ block: "nearest" });
  }

  /**
   * @param {MouseEvent} event
   * @returns {number} the time under the pointer
   */
  timeAt(event) {
    const x = event.clientX - this.painter.canvas.getBoundingClientRect().left - this.painter.gutter;
    return this.scene.from + (x / this.painter.width) * (this.scene.to - this.scene.from);
  }

  /**
   * @template {Row | Band} T
   * @param {MouseEvent} event
   * @param {T[]} strips
   * @returns {T | undefined} the one under the pointer
   */
  under(event, strips) {
    const top = event.clientY - this.painter.canvas.getBoundingClientRect().top - AXIS_HEIGHT, y = top + this.tracks.scrollTop;
    return strips.find((strip) => top >= 0 && strip.y <= y && y < strip.y + strip.height);
  }

  /**
   * @param {MouseEvent} event
   * @returns {Span | undefined} the span under the pointer, or within three pixels of it
   */
  spanAt(event) {
    const row = this.under(event, this.model.rows), time = this.timeAt(event);
    if (!row || time < this.scene.from) return undefined;
    const span = nearestSpan(row, time);
    return span.distance <= (3 * (this.scene.to - this.scene.from)) / this.painter.width ? span : undefined;
  }

  listenToPointer() {
    const { tracks, painter } = this, tip = part(this.root, ".tip");
    let lastX = NaN, travelled = 0, pageScrolled = -Infinity;
    addEventListener("wheel", (event) => event.defaultPrevented || (pageScrolled = event.timeStamp), { passive: true });
    tracks.addEventListener("wheel", (event) => {
      const pixels = event.deltaMode ? 20 : 1, time = this.timeAt(event);
      const sideways = event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY);
      const exhausted = !sideways && event.deltaY > 0 && this.scene.to - this.scene.from >= this.widest * 0.9999;
      // Someone who is scrolling past the timeline, or over its names, does not mean to zoom.
      if (!event.ctrlKey && (exhausted || time < this.scene.from || event.timeStamp - pageScrolled < 300)) return;
      event.preventDefault();
      if (sideways) this.pan(((event.deltaX || event.deltaY) * pixels) / painter.width);
      else this.zoom(Math.exp(Math.min(Math.max(event.deltaY * pixels * (event.ctrlKey ? 0.01 : 0.003), -1), 1)), time);
    }, { passive: false });
    tracks.addEventListener("pointerdown", (event) => {
      if (event.button !== 0 || this.timeAt(event) > this.scene.to) return; // that is the scroll bar
      [lastX, travelled] = [event.clientX, 0];
      tracks.setPointerCapture(event.pointerId);
    });
    tracks.addEventListener("pointermove", (event) => {
      const dragging = tracks.hasPointerCapture(event.pointerId), span = dragging ? undefined : this.spanAt(event);
      if (dragging) {
        this.pan((lastX - event.clientX) / painter.width);
        [lastX, travelled] = [event.clientX, travelled + Math.abs(lastX - event.clientX)];
      }
      tip.hidden = !span;
      this.describe(tip, span);
      tip.style.left = `${Math.max(Math.min(event.clientX + 12, innerWidth - 440), 0)}px`;
      tip.style.top = `${event.clientY + 16}px`;
    });
    tracks.addEventListener("pointerleave", () => (tip.hidden = true));
    tracks.addEventListener("click", (event) => {
      const track = this.under(event, this.model.bands)?.track;
      if (travelled >= 4) return;
      if (!track || this.timeAt(event) >= this.scene.from) return this.select(this.spanAt(event));
      if (!this.model.unfolded.delete(track)) this.model.unfolded.add(track);
      this.layOut();
    });
    tracks.addEventListener("dblclick", () => this.fit());

    const centre = (/** @type {PointerEvent} */ event) => {
      const { start, end } = this.model.view, half = (this.scene.to - this.scene.from) / 2;
      const time = start + ((event.offsetX - painter.gutter) / painter.width) * (end - start);
      if (event.buttons === 1) this.show(time - half, time + half);
    };
    painter.map.addEventListener("pointerdown", centre);
    painter.map.addEventListener("pointermove", centre);
  }

  listenToKeys() {
    const changeRow = (/** @type {number} */ by) => {
      const { rows } = this.model, row = this.selected ? rows[rows.indexOf(this.selected.row) + by] : rows[0];
      if (row) this.select(nearestSpan(row, this.focusTime()));
    };
    const step = (/** @type {number} */ by) => {
      if (!this.selected) changeRow(0);
      else if (this.selected.i + by in this.selected.row.link) this.select({ row: this.selected.row, i: this.selected.i + by });
    };
    const zoomIn = () => this.zoom(0.5), zoomOut = () => this.zoom(2), left = () => this.pan(-0.2), right = () => this.pan(0.2), all = () => this.showAll();
    /** @type {Record<string, (() => void) | undefined>} */
    const keys = {
      "+": zoomIn, "=": zoomIn, w: zoomIn, "-": zoomOut, s: zoomOut, arrowleft: left, a: left, arrowright: right, d: right, 0: all, home: all,
      arrowup: () => changeRow(-1), arrowdown: () => changeRow(1), n: () => step(1), p: () => step(-1),
      f: () => this.fit(), enter: () => this.fit(), escape: () => this.select(undefined),
    };
    this.tracks.addEventListener("keydown", (event) => {
      const action = keys[event.key.toLowerCase()];
      if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      action();
    });
    for (const [name, action] of Object.entries({ in: zoomIn, out: zoomOut, all })) {
      part(this.root, `[data-do=${name}]`).addEventListener("click", action);
    }

    const search = /** @type {HTMLInputElement} */ (part(this.root, "input"));
    search.addEventListener("input", () => {
      const wanted = search.value.toLowerCase();
      this.scene.found = wanted ? this.model.view.names.map((name) => name.toLowerCase().includes(wanted)) : null;
      this.redraw();
    });
    search.addEventListener("keydown", (event) => event.key === "Enter" && this.findNext());
  }

  /** Selects the first span after the selection that the search found, or else the first of all. */
  findNext() {
    const firstAfter = (/** @type {number} */ time) => {
      /** @type {Span | undefined} */
      let best;
      for (const row of this.model.rows) {
        const i = row.name.findIndex((name, i) => this.scene.found?.[name] && row.start[i] > time);
        if (i >= 0 && (!best || row.start[i] < best.row.start[best.i])) best = { row, i };
      }
      return best;
    };
    this.select((this.selected && firstAfter(this.selected.row.start[this.selected.i])) ?? firstAfter(-Infinity));
    this.fit();
  }

  /** A link puts its range in the address, so that the address can be shared. */
  listenToLinks() {
    let clicked = "";
    addEventListener("hashchange", () => {
      if (location.hash !== clicked) this.goTo(location.hash);
      clicked = "";
    });
    document.addEventListener("click", (event) => {
      const target = /** @type {Element} */ (event.target);
      const selecting = !getSelection()?.isCollapsed;
      const link = target.closest(".goto") ?? (selecting ? null : target.closest(".finding")?.querySelector(".goto"));
      if (!link) return;
      event.preventDefault();
      this.goTo((location.hash = clicked = link.getAttribute("href") ?? ""));
    });
  }
}

new Timeline(part(document, ".timeline"));
